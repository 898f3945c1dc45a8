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
kind: StatefulSet
metadata:
  name: axle
  labels: {app.kubernetes.io/name: axle}
spec:
  # Each replica polls every check, unless they share them: add --cluster.etcd to the arguments.
  replicas: 1
  podManagementPolicy: Parallel
  serviceName: axle-pods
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
        fsGroup: 65534
        seccompProfile: {type: RuntimeDefault}
        # This lets the group ping without a capability. Remove it if you set hostNetwork.
        sysctls:
          - {name: net.ipv4.ping_group_range, value: '65534 65534'}
      containers:
        - name: axle
          image: axle
          imagePullPolicy: IfNotPresent
          args:
            - --config.file=/config/axle.yml
            - --config.enable-auto-reload
            - --storage.path=/var/lib/axle/store
            # The address that a fleet gives to Prometheus and to other members. A pod's bare name does not resolve.
            - --web.external-url=http://$(POD_NAME).axle-pods.$(POD_NAMESPACE).svc:9115
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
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
            - {name: state, mountPath: /var/lib/axle}
      volumes:
        - name: config
          configMap: {name: axle}
  # Each pod keeps its targets' health and history on a volume of its own.
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
---
# This gives each pod its name in DNS, also before it is ready.
apiVersion: v1
kind: Service
metadata:
  name: axle-pods
  labels: {app.kubernetes.io/name: axle}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: axle}
  ports:
    - {name: http, port: 9115, targetPort: http}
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
