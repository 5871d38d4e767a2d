package doctor

import (
	"fmt"
	"path"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// severity says how bad a finding is. The result of a check is its worst.
type severity string

const (
	passed    severity = "Passed"
	unchecked severity = "Unchecked"
	warning   severity = "Warning"
	failed    severity = "Error"
)

func (s severity) rank() int { return slices.Index([]severity{passed, unchecked, warning, failed}, s) }

// finding is one fault, or one thing that could not be checked.
type finding struct {
	Check    string   `json:"check"`
	Severity severity `json:"severity"`
	Object   object   `json:"object"`
	Cause    string   `json:"cause"`
	Remedy   string   `json:"remedy"`
	// Command is for the cluster of the context.
	Command string `json:"command,omitempty"`
}

func (f finding) fix(format string, args ...any) finding {
	f.Remedy = fmt.Sprintf(format, args...)
	return f
}

func (f finding) run(command string) finding {
	f.Command = command
	return f
}

// object is what a finding is about. Without a name, it is the lack of any of that kind.
type object struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

func named(kind string, o metav1.Object) object {
	return object{Kind: kind, Namespace: o.GetNamespace(), Name: o.GetName()}
}

func (o object) String() string {
	if o.Name == "" {
		return o.Kind
	}
	return o.Kind + " " + path.Join(o.Namespace, o.Name)
}

func (o object) finding(s severity, format string, args ...any) finding {
	return finding{Severity: s, Object: o, Cause: fmt.Sprintf(format, args...)}
}

func (o object) fault(format string, args ...any) finding { return o.finding(failed, format, args...) }

func (o object) warning(format string, args ...any) finding {
	return o.finding(warning, format, args...)
}

func (o object) unchecked(format string, args ...any) finding {
	return o.finding(unchecked, format, args...)
}

// unread is the finding of a check that lacks what.
func (o object) unread(what string, err error) finding {
	f := o.unchecked("%s could not be read: %s.", what, strings.TrimSuffix(fmt.Sprintf("%.500v", err), "."))
	switch {
	case apierrors.IsForbidden(err):
		return f.fix("Run this as someone who has that right, or give it to the user that is named.")
	case meta.IsNoMatchError(err):
		return f.fix("Install Cluster API and the provider first.")
	}
	return f.fix("Mend that, or run this from a machine that reaches the cluster.")
}

// reports passes on a condition, whose message has the next step.
func (o object) reports(s severity, condition *metav1.Condition) finding {
	return o.finding(s, "%s is %s (%s): %s", condition.Type, condition.Status, condition.Reason, condition.Message).
		fix("Follow that message. The Events say what led to it.").run(o.kubectl("describe"))
}

// kubectl returns a command on the object. The API server admits no name that a shell would read as more.
func (o object) kubectl(verb string, args ...string) string {
	resource := strings.ToLower(o.Kind)
	// Other projects have kinds of these names.
	if slices.Contains([]string{clusterv1.ClusterKind, infrav1.MachineDeploymentKind, infrav1.MachineSetKind, "MachineHealthCheck"}, o.Kind) {
		resource += "." + clusterv1.GroupVersion.Group
	}
	return strings.Join(append([]string{"kubectl", "-n", o.Namespace, verb, resource, o.Name}, args...), " ")
}

func (o object) patch(merge string) string {
	return o.kubectl("patch", "--type=merge", "-p", "'"+merge+"'")
}

// falseCondition returns the condition of that type if it is false, or nil.
func falseCondition(conditions []metav1.Condition, conditionType string) *metav1.Condition {
	if meta.IsStatusConditionFalse(conditions, conditionType) {
		return meta.FindStatusCondition(conditions, conditionType)
	}
	return nil
}

// some lists the first few names.
func some(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// appendNew appends those that are not there yet.
func appendNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
