//go:build e2e && linux

package rack

import "fmt"

// podNetwork is what each cluster's controller manager cuts its Nodes' ranges from. The router knows none
// of them, so a pod reaches one on another host through flannel or not at all.
const podNetwork = "10.244.0.0/16"

// installFlannel makes flannel a service, which starts anew at each boot.
func (h *Host) installFlannel() {
	h.installTree("flannel")
	h.attach(h.rack.Artifacts.built("flanneld"), "opt/bin/flanneld")
	h.cluster.writeKubeconfig(h.path("etc/kube-flannel/kubeconfig"), adminUser)
}

// installFixedPodRange is for an unjoined host, whose cluster may not exist yet and so cannot be named to flannel.
func (h *Host) installFixedPodRange() {
	h.installTree("ptp")
	h.rack.run("ip", "route", "add", h.fixedPodRange(), "via", h.Address)
}

func (h *Host) fixedPodRange() string { return fmt.Sprintf("10.245.%d.0/24", h.number) }
