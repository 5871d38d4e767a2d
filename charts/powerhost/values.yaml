image:
  repository: ghcr.io/powerhost-dev/cluster-api-provider-powerhost
  # Empty: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# A Wake-on-LAN broadcast does not leave a pod network. The host network needs
# the Pod Security level privileged in the release's namespace.
hostNetwork: true

# On the host network these must be free on the node.
ports:
  health: 19440
  metrics: 19443

# Each has labels for whatever finds it, such as release: kube-prometheus-stack.
monitoring:
  # The first two need the CRDs of the Prometheus Operator.
  serviceMonitor:
    enabled: false
    labels: {}
  alerts:
    enabled: false
    labels: {}
  # A ConfigMap for the sidecar of Grafana's chart.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"

# More flags for the manager, such as --v=4.
extraArgs: []

podAnnotations: {}
priorityClassName: system-cluster-critical

resources:
  requests:
    cpu: 20m
    memory: 64Mi

nodeSelector:
  kubernetes.io/os: linux

tolerations:
- key: node-role.kubernetes.io/control-plane
  effect: NoSchedule
- key: node-role.kubernetes.io/master
  effect: NoSchedule

affinity:
  nodeAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
    - weight: 100
      preference:
        matchExpressions:
        - key: node-role.kubernetes.io/control-plane
          operator: Exists
    # The host that the manager runs on cannot be put to sleep.
    - weight: 50
      preference:
        matchExpressions:
        - key: powerhost.cluster.x-k8s.io/host
          operator: DoesNotExist
