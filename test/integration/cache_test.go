package integration

import (
	"regexp"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// watchRequest finds the path of a watch in what client-go logs at -v=6.
var watchRequest = regexp.MustCompile(`url="https://[^/]+(/[^"?]*/(?:secrets|pods|leases))\?[^"]*watch=true`)

// watched returns the path of each watch of Secrets, Pods or Leases that the manager has begun.
func (s *site) watched() []string {
	var paths []string
	for _, match := range watchRequest.FindAllStringSubmatch(s.manager.Log(), -1) {
		paths = append(paths, match[1])
	}
	return paths
}

func TestManagerOfAllNamespacesWatchesSecretsOnlyBesideItsHosts(t *testing.T) {
	s := newBareSite(t)
	s.managerArgs = []string{"--namespace=", "--watch-filter=" + s.name, "-v=6"}
	s.restartManager()
	h := s.newHost("a")
	h.object.Labels[clusterv1.WatchLabel] = s.name
	h.enrol()
	s.Eventually(h.ready).Should(says("False/ClusterNotFound"))

	s.Expect(s.watched()).To(HaveEach("/api/v1/namespaces/" + s.name + "/secrets"))
}

func TestManagerWatchesOnlyPendingPodsAndTheNodesLeasesThroughASleep(t *testing.T) {
	s := newBareSite(t)
	s.managerArgs = []string{"-v=6"}
	s.restartManager()
	s.addLocalCluster()
	h := s.runningHost("a")
	s.addPool(1)
	s.waitRunning(1)
	h.runPod("one", nil)
	s.scale(0)
	h.waitAsleep()

	s.Expect(slices.Compact(slices.Sorted(slices.Values(s.watched())))).To(ConsistOf(
		"/api/v1/namespaces/"+s.name+"/secrets", "/api/v1/pods", "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"))
	s.Expect(regexp.MustCompile(`/api/v1/pods\?\S*watch=true`).FindAllString(s.manager.Log(), -1)).To(HaveEach(ContainSubstring("fieldSelector=status.phase%3DPending")))
}
