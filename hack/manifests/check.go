package main

import (
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

const metadataFile = "metadata.yaml"

// checkVersion refuses a version that clusterctl would refuse to install, or that cannot tag an image.
func checkVersion(text string, metadata []byte) error {
	parsed, err := version.ParseSemantic(text)
	if err != nil || text != "v"+parsed.String() || parsed.BuildMetadata() != "" {
		return fmt.Errorf("the version must look like v0.1.0 or v0.1.0-rc.1, not %q", text)
	}
	var known struct {
		ReleaseSeries []struct{ Major, Minor uint } `yaml:"releaseSeries"`
	}
	if err := yaml.Unmarshal(metadata, &known); err != nil {
		return fmt.Errorf("reading %s: %w", metadataFile, err)
	}
	for _, series := range known.ReleaseSeries {
		if series.Major == parsed.Major() && series.Minor == parsed.Minor() {
			return nil
		}
	}
	return fmt.Errorf("%s has no release series %d.%d, so clusterctl would refuse %s; add it there", metadataFile, parsed.Major(), parsed.Minor(), text)
}

var repository = regexp.MustCompile(`^[a-z0-9.-]+(:[0-9]+)?(/[a-z0-9._-]+)+$`)

// checkImage wants the registry spelled out, as clusterctl does.
func checkImage(image string) error {
	registry, _, _ := strings.Cut(image, "/")
	if !repository.MatchString(image) || (!strings.ContainsAny(registry, ".:") && registry != "localhost") {
		return fmt.Errorf("the image must look like registry.example.com/name, in lower case and without a tag, not %q", image)
	}
	return nil
}
