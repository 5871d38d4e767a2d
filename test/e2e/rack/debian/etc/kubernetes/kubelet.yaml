apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication:
  anonymous: {enabled: true}
  webhook: {enabled: false}
authorization: {mode: AlwaysAllow}
nodeLeaseDurationSeconds: {{.Cluster.Timing.Lease.Seconds}}
cgroupDriver: systemd
resolvConf: ""
# For hibernation.
failSwapOn: false
# With this the kubelet holds an inhibitor lock of its own, which only delays.
shutdownGracePeriod: 5s
