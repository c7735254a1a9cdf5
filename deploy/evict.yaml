# For `restow connect --allow-evictions`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: restow-evict}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: restow-evict}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: restow-evict}
subjects: [{kind: ServiceAccount, name: restow, namespace: restow}]
