package kube

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The tracked fields of a Node, beside its labels, whose keys cannot begin like these.
const (
	taintsField = ".taints"
	cordonField = ".unschedulable"
)

func (a Author) fieldManager() string {
	switch a {
	case Provider:
		return "powerhost"
	case ClusterAPI:
		return "manager"
	case Person:
		return "kubectl"
	default:
		return string(a)
	}
}

// trackFields gives a Node that is being stored the managed fields of its labels, its taints and its cordon.
func (s *Store) trackFields(author Author, node *corev1.Node, change Change) {
	if change.New == nil {
		delete(s.nodeFields, node.Name)
		return
	}
	before, existed := change.Old.(*corev1.Node)
	if !existed {
		before, s.nodeFields[node.Name] = &corev1.Node{}, map[string]string{}
	}
	managers, changed := s.nodeFields[node.Name], false
	note := func(field string, present bool) {
		switch manager := author.fieldManager(); {
		case !present:
			delete(managers, field)
			changed = true
		case managers[field] != manager:
			managers[field], changed = manager, true
		}
	}
	for key := range before.Labels {
		if _, kept := node.Labels[key]; !kept {
			note(key, false)
		}
	}
	for key, value := range node.Labels {
		if old, had := before.Labels[key]; !had || old != value {
			note(key, true)
		}
	}
	if !equal(valueOf(&before.Spec.Taints), valueOf(&node.Spec.Taints)) {
		note(taintsField, len(node.Spec.Taints) > 0)
	}
	if before.Spec.Unschedulable != node.Spec.Unschedulable {
		note(cordonField, node.Spec.Unschedulable)
	}
	if changed {
		node.ManagedFields = managedFields(managers)
	}
}

func managedFields(managers map[string]string) []metav1.ManagedFieldsEntry {
	fields := slices.Sorted(maps.Keys(managers))
	var entries []metav1.ManagedFieldsEntry
	for _, manager := range slices.Compact(slices.Sorted(maps.Values(managers))) {
		var inLabels, inSpec []string
		for _, field := range fields {
			switch name, ofSpec := strings.CutPrefix(field, "."); {
			case managers[field] != manager:
			case ofSpec:
				inSpec = append(inSpec, `"f:`+name+`":{}`)
			default:
				inLabels = append(inLabels, `"f:`+name+`":{}`)
			}
		}
		entries = append(entries, metav1.ManagedFieldsEntry{
			Manager: manager, Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: "v1", FieldsType: "FieldsV1",
			FieldsV1: metav1.NewFieldsV1(`{"f:metadata":{"f:labels":{` + strings.Join(inLabels, ",") + `}},"f:spec":{` + strings.Join(inSpec, ",") + `}}`),
		})
	}
	return entries
}

// fieldsAtCreation has only the nodeName of a pod, which a binding does not leave.
// A test that places a pod stands in for the scheduler.
func fieldsAtCreation(author Author, object metav1.Object) []metav1.ManagedFieldsEntry {
	if pod, isPod := object.(*corev1.Pod); isPod && pod.Spec.NodeName != "" && author != Person {
		return []metav1.ManagedFieldsEntry{{Operation: metav1.ManagedFieldsOperationUpdate, FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:nodeName":{}}}`)}}
	}
	return nil
}
