//go:build e2e && linux

package rack

import (
	"crypto/x509"
	_ "embed"
	"encoding/base64"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
)

//go:embed cert-manager.yaml
var certManagerKinds string

var (
	webhookClient = regexp.MustCompile(`(?m)^ *clientConfig:\n( +)service:\n +name:`)
	managerImage  = regexp.MustCompile(`image: \S+\n( +)imagePullPolicy: Always`)
)

const webhookSecret = `---
apiVersion: v1
kind: Secret
metadata: {name: %[1]s-webhook-service-cert, namespace: %[1]s-system}
type: kubernetes.io/tls
data: {tls.crt: %s, tls.key: %s}
`

// upstream is a provider that Cluster API releases.
type upstream struct {
	// label and file are the names that clusterctl expects of its directory and its manifests.
	label, file string
	// prefix starts the names of its objects.
	prefix string
	// config is its kustomize directory under bin, and image the name that `make e2e` gave its image.
	config, image string
}

var (
	core             = upstream{"cluster-api", "core-components.yaml", "capi", "cluster-api-config", "cluster-api"}
	kubeadmBootstrap = upstream{
		"bootstrap-kubeadm", "bootstrap-components.yaml", "capi-kubeadm-bootstrap", "e2e/kubeadm-bootstrap-config", "kubeadm-bootstrap",
	}
	kubeadmControlPlane = upstream{
		"control-plane-kubeadm", "control-plane-components.yaml", "capi-kubeadm-control-plane", "e2e/kubeadm-controlplane-config", "kubeadm-controlplane",
	}
)

// MirrorClusterAPI stands in for what `clusterctl init` would download, and returns the path that takes
// the place of the URL of Cluster API's release.
func (c *Cluster) MirrorClusterAPI() string {
	c.rack.t.Helper()
	c.Workstation.Write("cert-manager.yaml", certManagerKinds)
	c.Workstation.Run("kubectl apply -f cert-manager.yaml && kubectl wait --for=condition=Established -f cert-manager.yaml && rm cert-manager.yaml")
	return c.mirror(core)
}

// mirror writes a release that holds the webhook's certificate too, which cert-manager would issue.
func (c *Cluster) mirror(provider upstream) string {
	r, w := c.rack, c.Workstation
	r.t.Helper()
	encode := base64.StdEncoding.EncodeToString
	serving := c.authority.issue(&x509.Certificate{DNSNames: []string{fmt.Sprintf("%[1]s-webhook-service.%[1]s-system.svc", provider.prefix)}})
	components := w.With("CONFIG=" + r.Artifacts.built(provider.config)).Run(`kubectl kustomize "$CONFIG/default"`)
	components = webhookClient.ReplaceAllStringFunc(components, func(match string) string {
		indent := webhookClient.FindStringSubmatch(match)[1]
		return strings.Replace(match, "service:", "caBundle: "+encode(c.authority.bundle())+"\n"+indent+"service:", 1)
	})
	components = managerImage.ReplaceAllString(components, "image: localhost/"+provider.image+":e2e\n${1}imagePullPolicy: IfNotPresent")
	components += fmt.Sprintf(webhookSecret, provider.prefix, encode(serving.certificate), encode(serving.key))

	version := strings.TrimSpace(r.read(r.Artifacts.built("e2e/cluster-api-version")))
	dir := filepath.Join(w.home, "mirror", provider.label, version)
	r.write(filepath.Join(dir, "metadata.yaml"), r.read(r.Artifacts.built("e2e/cluster-api-metadata.yaml")))
	r.write(filepath.Join(dir, provider.file), components)
	return filepath.Join(dir, provider.file)
}

const (
	clusterctlConfig = `providers:
- {name: cluster-api, type: CoreProvider, url: %q}
- {name: powerhost, type: InfrastructureProvider, url: %q}
`
	clusterctlKubeadmConfig = `- {name: kubeadm, type: BootstrapProvider, url: %q}
- {name: kubeadm, type: ControlPlaneProvider, url: %q}
CLUSTER_TOPOLOGY: "true"
`
)

// InstallProviders runs `clusterctl init` on the output of `make release`, and waits for the managers.
func (c *Cluster) InstallProviders() {
	r := c.rack
	r.t.Helper()
	config := fmt.Sprintf(clusterctlConfig, c.MirrorClusterAPI(), filepath.Join(r.Artifacts.Release, "infrastructure-components.yaml"))
	command := "clusterctl init --infrastructure powerhost --wait-providers"
	if c.kubeadm {
		config += fmt.Sprintf(clusterctlKubeadmConfig, c.mirror(kubeadmBootstrap), c.mirror(kubeadmControlPlane))
	} else {
		command += " --bootstrap - --control-plane -"
	}
	c.Workstation.Write(".config/cluster-api/clusterctl.yaml", config)
	c.Workstation.Run(command)
	r.Logf("clusterctl init is done")
}
