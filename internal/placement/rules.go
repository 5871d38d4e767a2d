package placement

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// rules are what a pod asks of a Node, apart from room. Pods that ask the same share theirs.
type rules struct {
	key         string
	affinity    nodeaffinity.RequiredNodeAffinity
	tolerations []corev1.Toleration
	bonds       []bond
	tied        bool
	// rooms are those that keep them.
	rooms roomSet
}

// bond keeps a pod to the Nodes that can reach something of its own.
type bond struct {
	// refusal is why any other Node does not take the pod.
	refusal string
	nodes   *corev1.NodeSelector
	// local is set if that is on the Nodes themselves.
	local bool
	// parsed is set once the bond is part of some rules.
	parsed *nodeaffinity.LazyErrorNodeSelector
}

func bondTo(node, refusal string) bond {
	return bond{refusal: refusal, local: true, nodes: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchFields: []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}},
	}}}}
}

func requiredAffinity(spec *corev1.PodSpec) *corev1.NodeSelector {
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil {
		return nil
	}
	return spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

// rulesKey is the same for the pods that have the same rules.
func rulesKey(spec *corev1.PodSpec, bonds []bond) string {
	var key strings.Builder
	if len(spec.NodeSelector) > 0 {
		fmt.Fprint(&key, spec.NodeSelector)
	}
	if required := requiredAffinity(spec); required != nil {
		fmt.Fprint(&key, required.NodeSelectorTerms)
	}
	for _, t := range spec.Tolerations {
		for _, part := range []string{t.Key, string(t.Operator), t.Value, string(t.Effect)} {
			key.WriteString(part)
			key.WriteByte(0)
		}
	}
	for _, b := range bonds {
		fmt.Fprint(&key, b.refusal, b.nodes.NodeSelectorTerms)
	}
	return key.String()
}

func newRules(pod *corev1.Pod, bonds []bond) *rules {
	for i := range bonds {
		bonds[i].parsed = nodeaffinity.NewLazyErrorNodeSelector(bonds[i].nodes)
	}
	_, named := pod.Spec.NodeSelector[corev1.LabelHostname]
	return &rules{
		affinity: nodeaffinity.GetRequiredNodeAffinity(pod), tolerations: pod.Spec.Tolerations, bonds: bonds,
		tied: named || namesNodes(requiredAffinity(&pod.Spec)) || slices.ContainsFunc(bonds, func(b bond) bool { return b.local }),
	}
}

func namesNodes(selector *corev1.NodeSelector) bool {
	return selector != nil && !slices.ContainsFunc(selector.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
		return !slices.ContainsFunc(slices.Concat(term.MatchExpressions, term.MatchFields), func(r corev1.NodeSelectorRequirement) bool {
			return r.Operator == corev1.NodeSelectorOpIn && (r.Key == corev1.LabelHostname || r.Key == metav1.ObjectNameField)
		})
	})
}

func repels(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }

// refusal says why a Node does not keep the rules, and is empty if it does.
// As for the scheduler, a selector that cannot be read matches nothing.
func (r *rules) refusal(node *corev1.Node) string {
	if matches, _ := r.affinity.Match(node); !matches {
		return "its node selector or affinity does not match"
	}
	if taint, found := scheduling.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints, r.tolerations, repels, true); found {
		return "it does not tolerate the taint " + taint.Key
	}
	for _, b := range r.bonds {
		if matches, _ := b.parsed.Match(node); !matches {
			return b.refusal
		}
	}
	return ""
}
