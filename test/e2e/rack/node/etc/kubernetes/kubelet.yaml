apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication:
  anonymous: {enabled: true}
  webhook: {enabled: false}
authorization: {mode: AlwaysAllow}
{{- with .ReservedMemory}}
systemReserved: {memory: "{{.}}"}
{{- end}}
{{- with .Taint}}
registerWithTaints:
- {key: "{{.Key}}", value: "{{.Value}}", effect: {{.Effect}}}
{{- end}}
