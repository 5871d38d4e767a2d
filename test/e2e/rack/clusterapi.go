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
metadata: {name: capi-webhook-service-cert, namespace: capi-system}
type: kubernetes.io/tls
data: {tls.crt: %s, tls.key: %s}
`

// MirrorClusterAPI stands in for what `clusterctl init` would download, and returns the path that takes
// the place of the URL of Cluster API's release. The webhook's certificate, which cert-manager would
// issue, is part of that release.
func (c *Cluster) MirrorClusterAPI() string {
	r, w := c.rack, c.Workstation
	r.t.Helper()
	w.Write("cert-manager.yaml", certManagerKinds)
	w.Run("kubectl apply -f cert-manager.yaml && kubectl wait --for=condition=Established -f cert-manager.yaml && rm cert-manager.yaml")

	encode := base64.StdEncoding.EncodeToString
	serving := c.authority.issue(&x509.Certificate{DNSNames: []string{"capi-webhook-service.capi-system.svc"}})
	components := w.With("CONFIG=" + r.Artifacts.built("cluster-api-config/default")).Run(`kubectl kustomize "$CONFIG"`)
	components = webhookClient.ReplaceAllStringFunc(components, func(match string) string {
		indent := webhookClient.FindStringSubmatch(match)[1]
		return strings.Replace(match, "service:", "caBundle: "+encode(c.authority.bundle())+"\n"+indent+"service:", 1)
	})
	components = managerImage.ReplaceAllString(components, "image: localhost/cluster-api:e2e\n${1}imagePullPolicy: IfNotPresent")
	components += fmt.Sprintf(webhookSecret, encode(serving.certificate), encode(serving.key))

	version := strings.TrimSpace(r.read(r.Artifacts.built("e2e/cluster-api-version")))
	dir := filepath.Join(w.home, "mirror", "cluster-api", version)
	r.write(filepath.Join(dir, "metadata.yaml"), r.read(r.Artifacts.built("e2e/cluster-api-metadata.yaml")))
	r.write(filepath.Join(dir, "core-components.yaml"), components)
	return filepath.Join(dir, "core-components.yaml")
}

const clusterctlConfig = `providers:
- {name: cluster-api, type: CoreProvider, url: %q}
- {name: powerhost, type: InfrastructureProvider, url: %q}
`

// InstallProviders runs `clusterctl init` on the output of `make release`, and waits for the managers.
func (c *Cluster) InstallProviders() {
	r := c.rack
	r.t.Helper()
	c.Workstation.Write(".config/cluster-api/clusterctl.yaml",
		fmt.Sprintf(clusterctlConfig, c.MirrorClusterAPI(), filepath.Join(r.Artifacts.Release, "infrastructure-components.yaml")))
	c.Workstation.Run("clusterctl init --infrastructure powerhost --bootstrap - --control-plane - --wait-providers")
	r.Logf("clusterctl init is done")
}
