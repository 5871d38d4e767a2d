package web

import (
	"testing"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// net/http exempts loopback from proxies, so no request of a test could show this.
func TestProxyVariablesAreNotConsulted(t *testing.T) {
	g := NewWithT(t)
	client, err := NewClient(infrav1.TLS{}, "spec.power.redfish")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(client.Transport.(*transport).base.Proxy).To(BeNil())
}
