//go:build e2e && linux

package rack

// metricsServerOverlay runs it on the control plane, and as often as it allows.
const metricsServerOverlay = `resources: [base]
patches:
- patch: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: metrics-server, namespace: kube-system}
    spec:
      template:
        spec:
          nodeSelector: {` + controlPlaneRole + `: ""}
          tolerations: [{key: ` + controlPlaneRole + `, operator: Exists}]
          containers:
          - name: metrics-server
            image: localhost/metrics-server:e2e
            args: [--cert-dir=/tmp, --secure-port=4443, --kubelet-insecure-tls, --kubelet-preferred-address-types=InternalIP,
              --metric-resolution=10s, --kubelet-request-timeout=8s]
            ports: [{$patch: replace}, {name: https, containerPort: 4443}]
            readinessProbe: {initialDelaySeconds: 0, periodSeconds: 2, timeoutSeconds: 10}
            livenessProbe: null
`

// InstallMetricsServer applies metrics-server's own manifests, and does not wait. The cluster needs MetricsServerImage.
func (c *Cluster) InstallMetricsServer() {
	c.rack.t.Helper()
	c.Workstation.Write("metrics-server/kustomization.yaml", metricsServerOverlay)
	c.Workstation.With("BASE=" + c.rack.Artifacts.built("e2e/metrics-server-config")).Run(`
		cp -R "$BASE" metrics-server/base
		kubectl apply -k metrics-server`)
}
