# Takes kube-scheduler's client certificate, and adds Restow's token, which so never appears in a URL.
# It needs the Secret `restow-extender`, with tls.crt, tls.key, ca.crt and token.conf; see docs/going-live.md.
apiVersion: v1
kind: ConfigMap
metadata: {name: restow-extender, namespace: restow}
data:
  nginx.conf: |
    pid /tmp/nginx.pid;
    events {}
    http {
      access_log off;
      client_body_temp_path /tmp/body;
      proxy_temp_path /tmp/proxy;
      fastcgi_temp_path /tmp/fastcgi;
      uwsgi_temp_path /tmp/uwsgi;
      scgi_temp_path /tmp/scgi;
      server {
        listen 8443 ssl;
        ssl_certificate /etc/restow/tls.crt;
        ssl_certificate_key /etc/restow/tls.key;
        ssl_client_certificate /etc/restow/ca.crt;
        ssl_verify_client on;
        client_max_body_size 16m;
        client_body_buffer_size 16m;  # a pod's environment values must not reach a disk
        location /extender/ {
          include /etc/restow/token.conf;
          proxy_pass http://restow:8000;
        }
        location / { return 404; }
      }
    }
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: restow-extender, namespace: restow}
spec:
  selector: {matchLabels: {app: restow-extender}}
  template:
    metadata: {labels: {app: restow-extender}}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 101, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: nginx
          image: nginxinc/nginx-unprivileged:1.28
          ports: [{name: https, containerPort: 8443}]
          resources: {requests: {cpu: 50m, memory: 64Mi}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: config, mountPath: /etc/nginx/nginx.conf, subPath: nginx.conf}
            - {name: secret, mountPath: /etc/restow}
      volumes:
        - {name: config, configMap: {name: restow-extender}}
        - {name: secret, secret: {secretName: restow-extender}}
---
apiVersion: v1
kind: Service
metadata: {name: restow-extender, namespace: restow}
spec:
  selector: {app: restow-extender}
  ports: [{name: https, port: 8443, targetPort: https}]
