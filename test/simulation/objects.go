package simulation

import (
	"fmt"

	"github.com/onsi/gomega"
	gomegatypes "github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

func (s *Site) must(err error) {
	s.T.Helper()
	if err != nil {
		s.T.Fatal(err)
	}
}

// Meta names an object in the site's namespace.
func (*Site) Meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: Namespace, Name: name}
}

// Create creates an object.
func (s *Site) Create(object client.Object) {
	s.T.Helper()
	s.must(s.Client.Create(s.T.Context(), object))
}

// Delete deletes an object, which needs only its name.
func (s *Site) Delete(object client.Object) {
	s.T.Helper()
	s.must(s.Client.Delete(s.T.Context(), object))
}

// Change reads an object, which needs only its name, and writes it back after edit.
func (s *Site) Change(object client.Object, edit func()) {
	s.T.Helper()
	s.must(s.Client.Get(s.T.Context(), client.ObjectKeyFromObject(object), object))
	edit()
	s.must(s.Client.Update(s.T.Context(), object))
}

// Get returns a copy of the object of this name, or nil.
func Get[T any, P interface {
	*T
	DeepCopy() *T
}](s *Site, namespace, name string) *T {
	return P(kube.Get[T](s.Store, namespace, name)).DeepCopy()
}

// List returns copies of the objects in a namespace, or in all if that is empty.
func List[T any, P interface {
	*T
	DeepCopy() *T
}](s *Site, namespace string) []T {
	var all []T
	for _, object := range kube.List[T](s.Store, namespace) {
		all = append(all, *P(object).DeepCopy())
	}
	return all
}

// SetSecret creates a Secret or replaces its data.
func (s *Site) SetSecret(name string, data map[string]string) {
	s.T.Helper()
	secret := &corev1.Secret{ObjectMeta: s.Meta(name), StringData: data}
	if kube.Get[corev1.Secret](s.Store, Namespace, name) == nil {
		s.Create(secret)
	} else {
		s.Change(secret, func() { secret.Data, secret.StringData = nil, data })
	}
}

// Condition returns one as "Status/Reason: message", or nothing.
func Condition(all []metav1.Condition, conditionType string) string {
	condition := meta.FindStatusCondition(all, conditionType)
	if condition == nil {
		return ""
	}
	return fmt.Sprintf("%s/%s: %s", condition.Status, condition.Reason, condition.Message)
}

// Says matches a Condition with this status and reason, whose message has all these parts.
func Says(statusAndReason string, parts ...string) gomegatypes.GomegaMatcher {
	matchers := []gomegatypes.GomegaMatcher{gomega.HavePrefix(statusAndReason + ":")}
	for _, part := range parts {
		matchers = append(matchers, gomega.ContainSubstring(part))
	}
	return gomega.And(matchers...)
}
