package checker

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

const (
	// markKey is that of a person's label, annotation and taint. Each edit raises their number.
	markKey = "example.com/edit"
	// cordonKey is an annotation that a person sets and removes in one write with their cordon.
	cordonKey = "example.com/cordoned"
	// doomKey is an annotation with the UID of a Node that a person is about to delete.
	doomKey = "example.com/doomed"
)

// marks are the numbers in a person's label, annotation and taint, each 0 if it is missing.
type marks struct{ label, annotation, taint int }

func (m marks) String() string {
	return fmt.Sprintf("label %d, annotation %d, taint %d", m.label, m.annotation, m.taint)
}

func (m marks) fallShortOf(other marks) bool {
	return m.label < other.label || m.annotation < other.annotation || m.taint < other.taint
}

func marksOf(node *corev1.Node) marks {
	var m marks
	m.label, _ = strconv.Atoi(cmp.Or(node.Labels[markKey], "0"))
	m.annotation, _ = strconv.Atoi(cmp.Or(node.Annotations[markKey], "0"))
	if i := slices.IndexFunc(node.Spec.Taints, isMark); i >= 0 {
		m.taint, _ = strconv.Atoi(node.Spec.Taints[i].Value)
	}
	return m
}

func isMark(taint corev1.Taint) bool { return taint.Key == markKey }

// Mark gives a Node a person's label, annotation and taint, or changes them, in the way that the checker follows.
func Mark(node *corev1.Node) {
	value := strconv.Itoa(marksOf(node).label + 1)
	metav1.SetMetaDataLabel(&node.ObjectMeta, markKey, value)
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, markKey, value)
	node.Spec.Taints = append(slices.DeleteFunc(node.Spec.Taints, isMark), corev1.Taint{Key: markKey, Value: value, Effect: corev1.TaintEffectPreferNoSchedule})
}

// Cordon sets a person's cordon in the way that the checker follows.
func Cordon(node *corev1.Node) {
	node.Spec.Unschedulable = true
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, cordonKey, "true")
}

// Uncordon lifts it, if it is there.
func Uncordon(node *corev1.Node) {
	if metav1.HasAnnotation(node.ObjectMeta, cordonKey) {
		node.Spec.Unschedulable = false
		delete(node.Annotations, cordonKey)
	}
}

// Doom announces that a person will delete a Node, and with it any edit that the provider has yet to see.
func Doom(node *corev1.Node) {
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, doomKey, string(node.UID))
}

func byPerson(node *corev1.Node, ch Change) bool {
	return ch.Author == Person || node.Annotations[doomKey] == string(node.UID)
}

// Tended reports whether the provider has taken a Node up. One that a kubelet has just registered is bare until then.
func Tended(node *corev1.Node) bool { return metav1.HasLabel(node.ObjectMeta, infrav1.HostLabel) }

// rememberMarks fixes what must come back after a sleep: what the Node had before the provider read it.
func (c *Checker) rememberMarks(h *Host, read time.Time) {
	if h.node != nil && Tended(h.node) && h.markedAt.Before(read) {
		h.marks = marksOf(h.node)
	}
}

func (c *Checker) checkMarks(h *Host, node *corev1.Node, ch Change) {
	now := ch.At
	if node == nil {
		// However the host came to sleep, the provider must have remembered a Node that it deletes.
		if h.node != nil && h.record.State == infrav1.StateAsleep && h.record.Claim == nil && !byPerson(h.node, ch) && !c.doubts(now, now) {
			c.rememberMarks(h, now)
		}
		return
	}
	has := marksOf(node)
	same := h.node != nil && h.node.UID == node.UID
	if !same || has != marksOf(h.node) {
		h.markedAt = now
	}
	switch {
	case same && has.fallShortOf(marksOf(h.node)):
		c.violate(MarksSurvive, h.name, now, "its Node had %s, and now has %s", marksOf(h.node), has)
	case Tended(node) && has.fallShortOf(h.marks):
		c.violate(MarksSurvive, h.name, now, "its Node had %s before its sleep, and came back with %s", h.marks, has)
	case metav1.HasAnnotation(node.ObjectMeta, cordonKey) && !node.Spec.Unschedulable:
		c.violate(MarksSurvive, h.name, now, "a person's cordon was lifted")
	}
}

// Cordoned reports whether a Node has the cordon of Cordon.
func Cordoned(node *corev1.Node) bool { return metav1.HasAnnotation(node.ObjectMeta, cordonKey) }
