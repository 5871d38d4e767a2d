//go:build e2e && linux

package e2e

import (
	"fmt"
	"net"
	"path/filepath"
	"strconv"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab/prometheus"
)

// scrapeManager applies what the released ServiceMonitor comes with, and does with that what the Prometheus Operator
// would. It returns once Prometheus has seen the pool's counters at zero, since only then can it see them rise.
func (s *site) scrapeManager(p *pool) *prometheus.Server {
	s.t.Helper()
	ctx, cluster := s.t.Context(), s.management.Client
	monitor, err := prometheus.ReadServiceMonitor(filepath.Join(s.rack.Artifacts.Release, "monitoring-servicemonitor.yaml"))
	s.Expect(err).NotTo(HaveOccurred())
	s.shell().Write("monitoring.yaml", monitor.Companions)
	s.shell().Run("kubectl apply -f monitoring.yaml")

	var address, token string
	s.Eventually(func(g Gomega) {
		// A slice has the labels of its Service.
		slices := &discoveryv1.EndpointSliceList{}
		g.Expect(cluster.List(ctx, slices, client.InNamespace(monitor.Namespace), client.MatchingLabels(monitor.Services.MatchLabels))).To(Succeed())
		g.Expect(slices.Items).To(ConsistOf(HaveField("Endpoints", HaveLen(1))))
		var port discoveryv1.EndpointPort
		g.Expect(slices.Items[0].Ports).To(ContainElement(HaveField("Name", HaveValue(Equal(monitor.Endpoint.Port))), &port))
		address = net.JoinHostPort(slices.Items[0].Endpoints[0].Addresses[0], strconv.Itoa(int(*port.Port)))

		credentials, secret := monitor.Endpoint.Authorization.Credentials, &corev1.Secret{}
		g.Expect(cluster.Get(ctx, client.ObjectKey{Namespace: monitor.Namespace, Name: credentials.Name}, secret)).To(Succeed())
		token = string(secret.Data[credentials.Key])
		g.Expect(token).NotTo(BeEmpty())
	}).Should(Succeed())

	tokenless := monitor.Scrape(address, "")
	tokenless.JobName = "tokenless"
	server := prometheus.Start(s.t, prometheus.Options{Scrape: []prometheus.ScrapeConfig{monitor.Scrape(address, token), tokenless}})
	for _, query := range []string{fmt.Sprintf(`powerhost_wake_duration_seconds_count{pool=%q}`, p.name), `up{job="tokenless"}`} {
		s.Eventually(server.Value).WithArguments(ctx, query).Should(BeZero(), query)
	}
	return server
}
