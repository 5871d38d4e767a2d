package fleet

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// joinable returns a claimable host with join, which is in cluster with this configuration unless that is empty.
func joinable(name, cluster, configuration string) Host {
	host := Host{Record: &infrav1.PowerHostRecord{}, PowerHost: &infrav1.PowerHost{
		ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: infrav1.PowerHostSpec{Join: &infrav1.Join{}},
	}}
	host.Record.Spec.Availability = &infrav1.Availability{ClusterName: cluster}
	if configuration != "" {
		host.Record.Spec.Membership = &infrav1.Membership{Stage: infrav1.JoinDone, Bootstrap: infrav1.Bootstrap{Configuration: configuration}}
	}
	return host
}

func TestWhichHostsAMachineWouldJoin(t *testing.T) {
	member := joinable("member", "", "")
	member.Spec = infrav1.PowerHostSpec{ClusterName: "home"}
	hosts := []Host{
		joinable("bare", "", ""), joinable("elsewhere", "other", "new"), joinable("left-over", "", "new"),
		member, joinable("outdated", "home", "old"), joinable("same", "home", "new"),
	}
	worker, controlPlane := &infrav1.Bootstrap{Configuration: "new"}, &infrav1.Bootstrap{Configuration: "new", ControlPlane: true}
	for name, test := range map[string]struct {
		need Need
		want []string
	}{
		"a worker":               {Need{Bootstrap: worker}, []string{"member", "same", "bare", "left-over", "outdated"}},
		"one without data":       {Need{}, []string{"member", "outdated", "same"}},
		"one whose data is late": {Need{BootstrapUnusable: true}, []string{"member"}},
		"one that pre-joins":     {Need{Bootstrap: worker, HostName: "bare"}, []string{"bare"}},
		"a control plane":        {Need{Bootstrap: controlPlane, ControlPlane: true}, []string{"bare", "left-over", "outdated", "same"}},
	} {
		test.need.ClusterName, test.need.Selector = "home", labels.Everything()
		var names []string
		for _, host := range Choose(hosts, test.need, start).Hosts {
			names = append(names, host.Name)
		}
		NewWithT(t).Expect(names).To(Equal(test.want), name)
	}
}
