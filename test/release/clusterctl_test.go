package release

import (
	"fmt"
	"path/filepath"
	"testing"
)

const coreVersion = "v1.14.2"

// Every address is a local path, so that clusterctl cannot fall back to a download.
const clusterctlConfig = `
providers:
- {name: powerhost, type: InfrastructureProvider, url: %q}
- {name: cluster-api, type: CoreProvider, url: %q}
cert-manager: {url: %q}
`

// clusterctl installs no provider without a core provider, but is content with an empty one.
const (
	coreComponents = "---\n" + `{apiVersion: v1, kind: Namespace, metadata: {name: capi-system}}`
	coreMetadata   = "---\n" + `{apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3, kind: Metadata, releaseSeries: [{major: 1, minor: 14, contract: v1beta2}]}`
)

// clusterctl returns the real clusterctl, set up to read the local repository.
func clusterctl(t *testing.T) program {
	t.Helper()
	p := isolated(t, filepath.Join(checkout, "bin", "clusterctl")).with("CLUSTERCTL_DISABLE_VERSIONCHECK=true")
	core := filepath.Join(p.dir, "cluster-api", coreVersion, "core-components.yaml")
	writeFile(t, core, coreComponents)
	writeFile(t, filepath.Join(filepath.Dir(core), "metadata.yaml"), coreMetadata)
	config := filepath.Join(p.dir, "clusterctl.yaml")
	writeFile(t, config, fmt.Sprintf(clusterctlConfig,
		releaseFile("infrastructure-components.yaml"), core, filepath.Join(p.dir, "cert-manager", "v1.0.0", "absent.yaml")))
	p.args = []string{"--config", config}
	return p
}

// generateYAML renders a file of the release with variables given as NAME=value.
func generateYAML(t *testing.T, file string, variables ...string) string {
	t.Helper()
	return clusterctl(t).with(variables...).must(t, "generate", "yaml", "--from", releaseFile(file))
}
