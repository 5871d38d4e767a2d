package integration

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab"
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

func TestManagerThatIsNotSentAKindIsNeverReadyAndExitsWithItsName(t *testing.T) {
	awaitTurn(t)
	g := NewWithT(t)
	apiServer, err := url.Parse(theLab.Config.Host)
	g.Expect(err).NotTo(HaveOccurred())
	forward := httputil.NewSingleHostReverseProxy(apiServer)
	forward.Transport, err = rest.TransportFor(theLab.Config)
	g.Expect(err).NotTo(HaveOccurred())
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if path.Base(r.URL.Path) == "powerhostrecords" {
			<-r.Context().Done()
			return
		}
		forward.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	g.Expect(clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{"proxy": {Server: proxy.URL}},
		Contexts: map[string]*clientcmdapi.Context{"proxy": {Cluster: "proxy"}}, CurrentContext: "proxy",
	}, kubeconfig)).To(Succeed())

	manager, err := theLab.StartManager(t.Context(), lab.ManagerOptions{
		Name: "unsent", Args: []string{"--kubeconfig", kubeconfig, "--namespace=unsent", "--cache-sync-timeout=3s"},
	})
	if err == nil {
		manager.Kill()
	}
	g.Expect(err).To(MatchError(And(
		ContainSubstring("ended before it was ready: exit status 1"),
		MatchRegexp("after 3s, the API server has not sent the objects of kind .*PowerHostRecord"),
	)))
}
