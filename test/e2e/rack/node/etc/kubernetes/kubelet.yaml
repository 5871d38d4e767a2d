apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication:
  anonymous: {enabled: true}
  webhook: {enabled: false}
authorization: {mode: AlwaysAllow}
nodeLeaseDurationSeconds: {{.Cluster.Timing.Lease.Seconds}}
{{- with .Taint}}
registerWithTaints:
- {key: "{{.Key}}", value: "{{.Value}}", effect: {{.Effect}}}
{{- end}}
# The rest keeps the kubelet's hands off the real machine, and the real machine's load off the kubelet.
cgroupsPerQOS: false
enforceNodeAllocatable: []
oomScoreAdj: 0
volumePluginDir: /var/lib/volume-plugins
failSwapOn: false
makeIPTablesUtilChains: false
localStorageCapacityIsolation: false
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: "0%"}
featureGates: {KubeletInUserNamespace: true}
