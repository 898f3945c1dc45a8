# axle for Kubernetes. Build the Dockerfile, push the image, and name it below.
# Prometheus then finds /metrics and /probe at axle:9115.
apiVersion: v1
kind: ConfigMap
metadata:
  name: axle
  labels: {app.kubernetes.io/name: axle}
data:
  axle.yml: |
    modules:
      http_2xx: {prober: http, timeout: 5s, http: {preferred_ip_protocol: ip4}}
      tcp_connect: {prober: tcp, timeout: 5s, tcp: {preferred_ip_protocol: ip4}}
      icmp: {prober: icmp, timeout: 5s, icmp: {preferred_ip_protocol: ip4}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: axle
  labels: {app.kubernetes.io/name: axle}
spec:
  # Each replica polls every check, unless they share them through etcd.
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: axle}
  template:
    metadata:
      labels: {app.kubernetes.io/name: axle}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        seccompProfile: {type: RuntimeDefault}
        # This lets the group ping without a capability. Remove it if you set hostNetwork.
        sysctls:
          - {name: net.ipv4.ping_group_range, value: '65534 65534'}
      containers:
        - name: axle
          image: axle
          imagePullPolicy: IfNotPresent
          args: [--config.file=/config/axle.yml, --config.enable-auto-reload]
          ports:
            - {name: http, containerPort: 9115}
          livenessProbe:
            httpGet: {path: /-/healthy, port: http}
          readinessProbe:
            httpGet: {path: /-/ready, port: http}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /config, readOnly: true}
      volumes:
        - name: config
          configMap: {name: axle}
---
apiVersion: v1
kind: Service
metadata:
  name: axle
  labels: {app.kubernetes.io/name: axle}
spec:
  selector: {app.kubernetes.io/name: axle}
  ports:
    - {name: http, port: 9115, targetPort: http}
