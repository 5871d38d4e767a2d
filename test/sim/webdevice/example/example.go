// Package example points the files of examples/http at simulated devices.
package example

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/webdevice"
)

var schemeAndHost = regexp.MustCompile(`^https?://[^/?]+`)

// Load decodes a product's example strictly, and changes nothing in it.
func Load(product webdevice.Product) (*infrav1.PowerHost, *corev1.Secret, error) {
	_, self, _, _ := runtime.Caller(0)
	path := filepath.Join(filepath.Dir(self), "..", "..", "..", "..", "examples", "http", string(product)+".yaml")
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	first, second, _ := bytes.Cut(text, []byte("\n---\n"))
	secret, host := &corev1.Secret{}, &infrav1.PowerHost{}
	if err := yaml.UnmarshalStrict(first, secret); err != nil {
		return nil, nil, fmt.Errorf("the Secret of %s: %w", path, err)
	}
	if err := yaml.UnmarshalStrict(second, host); err != nil {
		return nil, nil, fmt.Errorf("the PowerHost of %s: %w", path, err)
	}
	if host.Spec.Power.HTTP == nil || host.Spec.Power.HTTP.CredentialsRef.Name != secret.Name {
		return nil, nil, fmt.Errorf("%s has no http method that uses its Secret", path)
	}
	return host, secret, nil
}

// For returns the example of device's product with the device's scheme and
// host, and the example's Secret with the credentials that the device accepts.
func For(device webdevice.Device) (infrav1.HTTP, map[string][]byte, error) {
	host, secret, err := Load(device.Product())
	if err != nil {
		return infrav1.HTTP{}, nil, err
	}
	spec := host.Spec.Power.HTTP
	requests := []*infrav1.HTTPRequest{&spec.PowerOn, spec.Shutdown, spec.PowerOff}
	if spec.State != nil {
		requests = append(requests, &spec.State.HTTPRequest)
	}
	if spec.Watts != nil {
		requests = append(requests, &spec.Watts.HTTPRequest)
	}
	for _, request := range requests {
		if request != nil {
			request.URL = schemeAndHost.ReplaceAllLiteralString(request.URL, device.URL())
		}
	}
	data := map[string][]byte{}
	for key, value := range secret.StringData {
		switch key {
		case "password":
			value = webdevice.Password
		case "token":
			value = webdevice.Token
		}
		data[key] = []byte(value)
	}
	return *spec, data, nil
}
