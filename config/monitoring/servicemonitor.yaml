# Has the Prometheus Operator scrape the manager, with a token that is good for nothing but reading metrics.
apiVersion: v1
kind: Service
metadata:
  name: powerhost-metrics
  namespace: powerhost-system
  labels:
    app.kubernetes.io/component: metrics
    cluster.x-k8s.io/provider: infrastructure-powerhost
spec:
  clusterIP: None
  selector:
    cluster.x-k8s.io/provider: infrastructure-powerhost
    control-plane: controller-manager
  ports:
  - {name: metrics, port: 19443, targetPort: metrics}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: powerhost-metrics-reader
  namespace: powerhost-system
  labels:
    cluster.x-k8s.io/provider: infrastructure-powerhost
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
metadata:
  name: powerhost-metrics-reader
  namespace: powerhost-system
  labels:
    cluster.x-k8s.io/provider: infrastructure-powerhost
  annotations:
    kubernetes.io/service-account.name: powerhost-metrics-reader
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: powerhost-system-metrics-reader
  labels:
    cluster.x-k8s.io/provider: infrastructure-powerhost
rules:
- nonResourceURLs: [/metrics]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: powerhost-system-metrics-reader
  labels:
    cluster.x-k8s.io/provider: infrastructure-powerhost
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: powerhost-system-metrics-reader
subjects:
- kind: ServiceAccount
  name: powerhost-metrics-reader
  namespace: powerhost-system
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: powerhost
  namespace: powerhost-system
  labels:
    cluster.x-k8s.io/provider: infrastructure-powerhost
spec:
  selector:
    matchLabels:
      app.kubernetes.io/component: metrics
      cluster.x-k8s.io/provider: infrastructure-powerhost
  endpoints:
  - port: metrics
    path: /metrics
    scheme: https
    # Keeps the namespace of a host, which would otherwise give way to that of the manager.
    honorLabels: true
    authorization:
      credentials: {name: powerhost-metrics-reader, key: token}
    # The manager signs a new certificate for itself at each start.
    tlsConfig:
      insecureSkipVerify: true
