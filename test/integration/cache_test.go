package integration

import (
	"regexp"
	"testing"

	. "github.com/onsi/gomega"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// watchRequest finds the path of a watch in what client-go logs at -v=6.
var watchRequest = regexp.MustCompile(`url="https://[^/]+(/[^"?]*/(?:secrets|pods|leases))\?[^"]*watch=true`)

func TestManagerOfAllNamespacesWatchesSecretsOnlyBesideItsHosts(t *testing.T) {
	s := newBareSite(t)
	s.managerArgs = []string{"--namespace=", "--watch-filter=" + s.name, "-v=6"}
	s.restartManager()
	h := s.newHost("a")
	h.object.Labels[clusterv1.WatchLabel] = s.name
	h.enrol()
	s.Eventually(h.ready).Should(says("False/ClusterNotFound"))

	var watched []string
	for _, match := range watchRequest.FindAllStringSubmatch(s.manager.Log(), -1) {
		watched = append(watched, match[1])
	}
	s.Expect(watched).To(HaveEach("/api/v1/namespaces/" + s.name + "/secrets"))
}
