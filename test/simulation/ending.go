package simulation

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/checker"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

// marksOfSleep are what the Node of a sleeping host keeps when the provider lets go of it.
var marksOfSleep = []string{"ToBeDeletedByClusterAutoscaler", "node.kubernetes.io/exclude-disruption", "Suspended"}

// checkEnd checks the promises that hold of a whole history, and then that deleting the
// namespace switches nothing off and leaves no marks, whatever state the test left it in.
func (s *Site) checkEnd() {
	report := s.watcher.report
	s.Checker.Advance(time.Now())
	if leak := s.findSecret(); leak != "" {
		report("A password or token is in a log, an Event or a status: " + leak)
	}

	s.Reconnect()
	s.Manager.Management.Restore()
	s.Manager.Management.Mend()
	s.Manager.Workload.Mend()
	if s.process != nil {
		s.KillManagerAtWrite(0, kube.BeforeEffect)
	}
	if !s.ManagerRuns() {
		s.StartManager()
		s.Await(AWhile, func() bool { return false })
	}
	// A connection that was dropped in an outage is made anew from a Secret, which is about to go.
	s.Await(time.Minute, func() bool {
		return !slices.ContainsFunc(kube.List[infrav1.PowerHost](s.Store, Namespace), func(host *infrav1.PowerHost) bool {
			return conditions.IsTrue(host, infrav1.ClusterUnreachableCondition)
		})
	})
	// The checker holds whatever follows against the removal.
	_ = s.Store.Delete(kube.Person, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: Namespace}})
	s.unpause()
	if !s.Await(Patience, func() bool { return len(s.leftovers()) == 0 }) {
		report(fmt.Sprintf("The namespace was deleted, and %s remain.\n%s", strings.Join(s.leftovers(), ", "), s.Describe()))
	}
	s.Checker.Advance(time.Now())
	for _, h := range s.hosts {
		if marks := h.strayMarks(); len(marks) > 0 {
			report(fmt.Sprintf("The namespace was deleted, and Node %s still has %v.\n%s", h.Name(), marks, s.Checker.History(h.Name(), time.Now())))
		}
	}
}

func (s *Site) findSecret() string {
	said := s.Manager.Log()
	for _, event := range s.Manager.Events() {
		said = append(said, event.Note)
	}
	for _, object := range s.ownObjects() {
		text, err := json.Marshal(object)
		s.must(err)
		said = append(said, string(text))
	}
	i := slices.IndexFunc(said, func(text string) bool { return strings.Contains(text, Password) || bootstrapToken.MatchString(text) })
	if i < 0 {
		return ""
	}
	return said[i]
}

var bootstrapToken = regexp.MustCompile(`token: [a-z0-9]{6}\.[a-z0-9]{16}|q7w2e9\.r4t6y8u1i3o5p7a9`)

// ownObjects returns the provider's and Cluster API's.
func (s *Site) ownObjects() []client.Object {
	var all []client.Object
	for _, kind := range kube.Kinds() {
		if kind.Custom() && kind.Namespaced {
			all = append(all, s.Store.All(kind, Namespace)...)
		}
	}
	return all
}

// unpause lifts what would hold any deletion, and is a person's to lift.
func (s *Site) unpause() {
	holds := func(key, _ string) bool {
		return key == clusterv1.PausedAnnotation || strings.HasPrefix(key, clusterv1.PreDrainDeleteHookAnnotationPrefix) ||
			strings.HasPrefix(key, clusterv1.PreTerminateDeleteHookAnnotationPrefix)
	}
	for _, object := range s.ownObjects() {
		kube.Edit(s.Store, kube.Person, object, func(object client.Object) {
			annotations := object.GetAnnotations()
			maps.DeleteFunc(annotations, holds)
			object.SetAnnotations(annotations)
			if cluster, isCluster := object.(*clusterv1.Cluster); isCluster {
				cluster.Spec.Paused = nil
			}
		})
	}
}

func (s *Site) leftovers() []string {
	var names []string
	for _, object := range s.ownObjects() {
		if slices.Contains(object.GetFinalizers(), infrav1.Finalizer) {
			names = append(names, fmt.Sprintf("%T %s", object, object.GetName()))
		}
	}
	return names
}

func (h *Host) strayMarks() []string {
	marks := slices.DeleteFunc(h.Marks(), func(mark string) bool {
		return mark == "cordon" || (!h.KubeletReports() && slices.Contains(marksOfSleep, mark))
	})
	if node := kube.Get[corev1.Node](h.site.Store, "", h.Name()); node != nil && checker.Tended(node) {
		marks = append(marks, infrav1.HostLabel)
	}
	return marks
}
