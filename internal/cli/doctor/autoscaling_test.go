package doctor

import (
	"cmp"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestAutoscaler(t *testing.T) {
	flags := func(args ...string) func(*world) { return func(w *world) { w.flags(args...) } }
	discovers := func(specs ...string) func(*world) {
		return func(w *world) {
			w.dropFlag("--node-group-auto-discovery")
			for _, spec := range specs {
				w.flags("--node-group-auto-discovery", spec)
			}
		}
	}
	remote := func(args ...string) func(*world) { return func(w *world) { w.goRemote(); w.flags(args...) } }
	container := func(w *world) *corev1.Container { return &w.autoscaler.Spec.Template.Spec.Containers[0] }
	withoutDRARights := func(image string, args ...string) func(*world) {
		return func(w *world) {
			container(w).Image = cmp.Or(image, container(w).Image)
			w.flags(args...)
			for _, resource := range []string{"deviceclasses", "resourceclaims", "resourceslices"} {
				w.revoke(resource)
			}
		}
	}
	misdirected := with(results{"autoscaler-flags": failed}, needAutoscaler...)
	unreadable := with(results{"autoscaler": unchecked}, needAutoscaler...)
	run(t, []scenario{
		{"there is none", func(w *world) { w.remove(w.autoscaler) }, with(results{"autoscaler": warning}, needAutoscaler...), "CLUSTER_NAME=home NAMESPACE=lab clusterctl"},
		{"it is down", func(w *world) { w.autoscaler.Status.AvailableReplicas = 0 }, results{"autoscaler": failed}, ""},
		{"one for other pools is not ours to judge", func(w *world) { w.manual(); w.flags("--cloud-provider=aws"); w.roles = nil }, nil, ""},
		{"the upstream chart puts its flags in command", func(w *world) {
			c := container(w)
			c.Command, c.Args, c.Image = append([]string{"./cluster-autoscaler", "-v=4", "--logtostderr"}, c.Args...), nil, "mirror:5000/ca@sha256:00"
		}, nil, ""},
		{"its provider defaults to a cloud", func(w *world) { w.dropFlag("--cloud-provider") }, misdirected, `"gce"`},
		{"it looks for another cluster", discovers("clusterapi:clusterName=work"), misdirected, "clusterName=work"},
		{"or for a label that the pool lacks", discovers("clusterapi:namespace=lab,scale=yes"), misdirected, ""},
		{"its discovery is malformed", discovers("clusterapi:lab"), misdirected, "not like"},
		{"it watches only the first namespace", discovers("clusterapi:namespace=other", "clusterapi:namespace=lab"), misdirected, `only "other"`},
		{"any one filter will do", discovers("clusterapi:namespace=lab,clusterName=work", "clusterapi:clusterName=home"), nil, ""},
		{"without a namespace a Role is not enough", discovers(), results{"autoscaler-rights": failed}, "list, watch machinedeployments.cluster.x-k8s.io;"},
		{"a variable of the Deployment is filled in", func(w *world) {
			discovers("clusterapi:namespace=$(NS)")(w)
			container(w).Env = []corev1.EnvVar{{Name: "NS", Value: namespace}}
		}, nil, ""},
		{"any other is not guessed", discovers("clusterapi:namespace=$(NS)"), unreadable, "comes from a variable"},
		{"nor is a script", func(w *world) { container(w).Command = []string{"/bin/sh", "-c"} }, unreadable, "a shell starts it"},
		{"it never scales down", flags("--scale_down_enabled=false"), results{"autoscaler-flags": warning}, "puts no host to sleep"},
		{"it is slow by default", func(w *world) { w.dropFlag("--kube-client-qps") }, results{"autoscaler-flags": warning}, "--kube-client-qps=5 "},
		{"it is old", func(w *world) { container(w).Image = "cluster-autoscaler:v1.33.0" }, results{"autoscaler-flags": warning}, "older than 1.34"},
		{"it gives up on a host that boots", func(w *world) { w.annotate("0", "2"); w.flags("--max-node-provision-time=5m") }, results{"autoscaler-flags": warning}, "10m0s to wake"},
		{"but a PowerPool overrides that", flags("--max-node-provision-time=5m"), nil, ""},
		{"it looks at the wrong Nodes", remote(), results{"autoscaler-flags": failed}, "without --kubeconfig"},
		{"or for Cluster API in the wrong place", remote("--kubeconfig=/k"), results{"autoscaler-flags": failed, "autoscaler-rights": unchecked}, "Add --clusterapi-cloud-config-authoritative"},
		{"or at both clusters", remote("--kubeconfig=/k", "--clusterapi-cloud-config-authoritative"), results{"autoscaler-rights": unchecked}, "mounted in its pod"},
		{"it may not read templates", func(w *world) { w.revoke("powermachinetemplates") }, results{"autoscaler-rights": failed},
			"may not: list, watch powermachinetemplates.infrastructure.cluster.x-k8s.io in lab."},
		{"or scale", func(w *world) { w.revoke("machinedeployments/scale") }, results{"autoscaler-rights": failed}, "get, patch machinedeployments"},
		{"its lease is elsewhere", func(w *world) { w.dropFlag("--namespace") }, results{"autoscaler-rights": failed}, "in kube-system"},
		{"unless it takes none", func(w *world) { w.dropFlag("--namespace"); w.flags("--leader-elect=false") }, nil, ""},
		{"the shipped version may not read devices", withoutDRARights(""), results{"autoscaler-rights": failed},
			"may not: list, watch deviceclasses.resource.k8s.io; list, watch resourceclaims.resource.k8s.io; list, watch resourceslices.resource.k8s.io."},
		{"nor may 1.35", withoutDRARights("cluster-autoscaler:v1.35.0-vendor.1"), results{"autoscaler-rights": failed}, "resourceslices"},
		{"nor one of no known version", withoutDRARights("cluster-autoscaler@sha256:00"), results{"autoscaler-rights": failed}, "resourceslices"},
		{"1.34 does not need to", withoutDRARights("cluster-autoscaler:v1.34.3"), nil, ""},
		{"but for a flag", withoutDRARights("cluster-autoscaler:v1.34.3", "--enable-dynamic-resource-allocation"), results{"autoscaler-rights": failed}, "resourceslices"},
		{"its cluster has no devices to read", func(w *world) { w.version = "v1.33.4" }, results{"autoscaler-flags": failed}, "Kubernetes 1.33.4 of Cluster home does not serve"},
		{"which 1.34 does not mind", func(w *world) { w.version, container(w).Image = "v1.33.4", "cluster-autoscaler:v1.34.3" }, nil, ""},
		{"it runs as another account", func(w *world) { w.autoscaler.Spec.Template.Spec.ServiceAccountName = "" }, results{"autoscaler-rights": failed}, "ServiceAccount default"},
	})
}

func TestScaleFromZero(t *testing.T) {
	unknown := func(replicas int32) func(*world) {
		return func(w *world) {
			*w.pool.Spec.Replicas, w.template.Status.Conditions = replicas, says("CapacityKnown", "False", "CapacityUnknown")
		}
	}
	run(t, []scenario{
		{"the capacity is unknown", unknown(0), results{"scale-from-zero": failed}, "--replicas=1"},
		{"but is being learned", unknown(1), nil, ""},
		{"or is declared", func(w *world) {
			unknown(0)(w)
			w.pool.Annotations = map[string]string{capacityAnnotation + "cpu": "4", capacityAnnotation + "memory": "8Gi"}
		}, nil, ""},
		{"or is not needed", func(w *world) { unknown(0)(w); w.manual() }, nil, ""},
		{"the hosts differ", func(w *world) { w.template.Status.Conditions = says("HostsAlike", "False", "HostsDiffer") }, results{"scale-from-zero": warning}, "HostsDiffer"},
	})
}
