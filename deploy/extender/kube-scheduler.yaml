# kube-scheduler's own configuration, not a manifest. `prod` is the cluster's name in Restow, and `extra` the pipeline.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
extenders:
  - urlPrefix: https://restow-extender.restow.svc:8443/extender/prod/extra
    filterVerb: filter
    prioritizeVerb: prioritize
    weight: 5
    nodeCacheCapable: true
    ignorable: true  # while Restow is down, pods are scheduled without it; its own among them
    enableHTTPS: true
    tlsConfig:
      caFile: /etc/restow/ca.crt
      certFile: /etc/restow/client.crt
      keyFile: /etc/restow/client.key
