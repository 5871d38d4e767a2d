package prometheus

import (
	"fmt"
	"os"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// ServiceMonitor is the part of one that says what to scrape, and how.
type ServiceMonitor struct {
	// Companions are the manifests of the other objects in its file, which need no operator.
	Companions string
	Namespace  string
	// Services selects those of the namespace whose endpoints are scraped.
	Services metav1.LabelSelector
	Endpoint Endpoint
}

// Endpoint is an entry of a ServiceMonitor's spec.endpoints.
type Endpoint struct {
	Port, Scheme, Path string
	HonorLabels        bool
	Authorization      struct{ Credentials corev1.SecretKeySelector }
	TLSConfig          struct{ InsecureSkipVerify bool }
}

// ReadServiceMonitor reads a file whose last object is a ServiceMonitor with one endpoint.
func ReadServiceMonitor(path string) (ServiceMonitor, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return ServiceMonitor{}, err
	}
	documents := strings.Split(string(content), "---\n")
	last := len(documents) - 1
	var object struct {
		Metadata struct{ Namespace string }
		Spec     struct {
			Selector  metav1.LabelSelector
			Endpoints []Endpoint
		}
	}
	if err := yaml.Unmarshal([]byte(documents[last]), &object); err != nil {
		return ServiceMonitor{}, fmt.Errorf("reading %s: %w", path, err)
	}
	if len(object.Spec.Endpoints) != 1 {
		return ServiceMonitor{}, fmt.Errorf("the last object of %s has %d endpoints, not one", path, len(object.Spec.Endpoints))
	}
	return ServiceMonitor{
		Companions: strings.Join(documents[:last], "---\n"),
		Namespace:  object.Metadata.Namespace, Services: object.Spec.Selector, Endpoint: object.Spec.Endpoints[0],
	}, nil
}

// Scrape returns what the Prometheus Operator would make of it, for one target and the token of its Secret.
func (m ServiceMonitor) Scrape(address, token string) ScrapeConfig {
	return ScrapeConfig{
		JobName: "powerhost-metrics", Scheme: m.Endpoint.Scheme, MetricsPath: m.Endpoint.Path, HonorLabels: m.Endpoint.HonorLabels,
		Authorization: Authorization{Credentials: token},
		TLSConfig:     TLSConfig{InsecureSkipVerify: m.Endpoint.TLSConfig.InsecureSkipVerify},
		StaticConfigs: []StaticConfig{{Targets: []string{address}, Labels: map[string]string{"namespace": m.Namespace}}},
	}
}
