package checker

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	flannelPrefix = "flannel.alpha.coreos.com/"
	// announcedKey is flannel's annotation in which the simulated one names the range that it has announced.
	announcedKey = flannelPrefix + "backend-data"
)

// Announce does to a Node what flannel does when it starts, in the way that the checker follows.
// It reports whether it has changed the Node, which it cannot before that has a pod range.
func Announce(node *corev1.Node) bool {
	if node.Spec.PodCIDR == "" || metav1.HasAnnotation(node.ObjectMeta, announcedKey) {
		return false
	}
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, announcedKey, node.Spec.PodCIDR)
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, flannelPrefix+"backend-type", "vxlan")
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, flannelPrefix+"kube-subnet-manager", "true")
	return true
}

// selfRegistered reports whether a kubelet has made the Node. It then gets whatever range is next.
func selfRegistered(node *corev1.Node) bool {
	return slices.ContainsFunc(node.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == "kubelet" })
}

// followRange follows every Node, be it a host's or not.
func (w *world) followRange(node *corev1.Node, ch Change) {
	podRange := node.Spec.PodCIDR
	if podRange == "" {
		return
	}
	if w.ranges[podRange] == nil {
		w.ranges[podRange] = map[string]spans{}
	}
	held := w.ranges[podRange][node.Name]
	held.set(!ch.Deleted, ch.At)
	w.ranges[podRange][node.Name] = held
}

// holder names another Node than the host's that had the range at such times, or nothing.
func (w *world) holder(podRange string, h *Host, when func(spans) bool) string {
	for name, held := range w.ranges[podRange] {
		if name != h.name && when(held) {
			return name
		}
	}
	return ""
}

func (c *Checker) checkRange(h *Host, node *corev1.Node, ch Change) {
	w, now := &c.world, ch.At
	if node == nil {
		switch {
		case h.node == nil, h.node.Spec.PodCIDR == h.podRange:
		case byPerson(h.node, ch) || !Tended(h.node) || c.doubts(now, now):
			// The provider may never have seen this range.
			h.podRange = ""
		default:
			h.podRange = h.node.Spec.PodCIDR
		}
		return
	}
	has := node.Spec.PodCIDR
	// What the real flannel has written is JSON, and names no range.
	if announced := node.Annotations[announcedKey]; announced != "" && announced != has && (has == "" || !json.Valid([]byte(announced))) {
		c.violate(SameMember, h.name, now, "its Node %.8s has flannel's annotations for the range %s, and not that range", node.UID, announced)
	}
	if (h.node != nil && h.node.UID == node.UID) || selfRegistered(node) || ch.Author == Person || c.doubts(now, now) {
		return
	}

	c.counts.NodesPutBack++
	// Another Node may come or go between the provider's look and its write.
	rival := w.holder(has, h, func(held spans) bool { return held.cover(now.Add(-c.options.Transit), now) })
	taken := w.holder(h.podRange, h, func(held spans) bool { return held.touch(now.Add(-c.options.Recall), now) }) != ""
	switch {
	case rival != "":
		c.violate(SameMember, h.name, now, "its Node came back with the range %s, which Node %s holds", has, rival)
	case h.podRange != "" && has != h.podRange && !taken:
		c.violate(SameMember, h.name, now, "its Node came back without the range %s, which no other Node held", h.podRange)
	}
}

// Announced reports whether Announce has changed a Node.
func Announced(node *corev1.Node) bool { return metav1.HasAnnotation(node.ObjectMeta, announcedKey) }
