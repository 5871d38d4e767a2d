//go:build e2e && linux

package rack

// LocalPathNamespace has local-path-provisioner and its helper pods.
const LocalPathNamespace = "local-path-storage"

// localPathOverlay runs it on the control plane, and lets its helper pods mount a host's disk.
const localPathOverlay = `resources: [local-path-storage.yaml]
patches:
- patch: |
    apiVersion: v1
    kind: Namespace
    metadata:
      name: ` + LocalPathNamespace + `
      labels: {pod-security.kubernetes.io/enforce: privileged}
- patch: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: local-path-provisioner, namespace: ` + LocalPathNamespace + `}
    spec:
      template:
        spec:
          nodeSelector: {` + controlPlaneRole + `: ""}
          tolerations: [{key: ` + controlPlaneRole + `, operator: Exists}]
          containers:
          - name: local-path-provisioner
            image: localhost/local-path-provisioner:e2e
            livenessProbe: null
`

// InstallLocalPathProvisioner applies its own manifest, with the StorageClass local-path, and does not wait.
// The cluster needs LocalPathImage, and a host with a volume BusyboxImage.
func (c *Cluster) InstallLocalPathProvisioner() {
	c.rack.t.Helper()
	c.Workstation.Write("local-path/kustomization.yaml", localPathOverlay)
	c.Workstation.With("MANIFEST=" + c.rack.Artifacts.built("e2e/local-path-storage.yaml")).Run(`
		cp "$MANIFEST" local-path/
		kubectl apply -k local-path`)
}
