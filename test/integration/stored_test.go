package integration

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

// storedSite is the name of the site that the objects in testdata are from.
const storedSite = "site1"

// timestamp leaves out the fraction, and so keeps its length.
var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d`)

// backup is the objects of another run, owners first. Only what tells two runs apart
// is changed in them: the site's name, UIDs, times, and what a simulated host makes up.
type backup struct {
	objects []unstructured.Unstructured
	// renames are pairs of a text of that run and its like in this one.
	renames []string
	age     time.Duration
}

func (s *site) readBackup(path string) *backup {
	text, err := os.ReadFile(path)
	s.Expect(err).NotTo(HaveOccurred())
	list := &unstructured.UnstructuredList{}
	s.Expect(yaml.Unmarshal(text, list)).To(Succeed())
	b := &backup{objects: list.Items, renames: []string{storedSite, s.name}}
	newest := slices.MaxFunc(b.objects, func(a, b unstructured.Unstructured) int {
		return a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time)
	})
	// They were printed less than a minute after the last was made.
	b.age = time.Since(newest.GetCreationTimestamp().Add(time.Minute))
	return b
}

func (b *backup) rename(old, present string) { b.renames = append(b.renames, old, present) }

// decode gives into the stored object of this kind and name, as it was. It reports whether there is one.
func (b *backup) decode(s *site, kind, name string, into client.Object) bool {
	i := slices.IndexFunc(b.objects, func(o unstructured.Unstructured) bool { return o.GetKind() == kind && o.GetName() == name })
	if i >= 0 {
		s.Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(b.objects[i].Object, into)).To(Succeed())
	}
	return i >= 0
}

// storedHost returns the hardware of a stored host, on or off as it was. Its kubelet waits for restore.
func (s *site) storedHost(b *backup, name string) *host {
	object, record, node := &infrav1.PowerHost{}, &infrav1.PowerHostRecord{}, &corev1.Node{}
	storedName := storedSite + "-" + name
	s.Expect(b.decode(s, "PowerHost", storedName, object) && b.decode(s, "PowerHostRecord", storedName, record)).To(BeTrue())
	h := s.newHost(name, hardware(func(o *sim.Options) { o.SSHPort = int(object.Spec.Power.SSH.Port) }))
	b.rename(object.Spec.Address+`"`, h.Address()+`"`)
	b.rename(object.Spec.Power.WakeOnLAN.MACAddress, h.MAC().String())
	b.rename(fmt.Sprintf(`"port":%d}`, object.Spec.Power.WakeOnLAN.Port), fmt.Sprintf(`"port":%d}`, h.WakePort()))
	b.rename(record.Spec.SSHHostKey, h.HostKey())
	if record.Spec.State == infrav1.StateAwake {
		h.SetFaults(sim.Faults{NoKubelet: true})
		h.PressPowerButton()
		s.Eventually(h.State).Should(Equal(sim.Up))
		s.Expect(b.decode(s, "Node", storedName, node)).To(BeTrue())
		b.rename(node.Status.NodeInfo.BootID, h.BootID())
	}
	return h
}

// restore creates the objects with their status. No manager may run, and Cluster API is paused meanwhile.
func (s *site) restore(b *backup) {
	cluster := &clusterv1.Cluster{ObjectMeta: s.meta(clusterName)}
	s.change(cluster, func() { cluster.Spec.Paused = new(true) })
	for _, stored := range b.objects {
		for _, owner := range stored.GetOwnerReferences() {
			if owner.Kind == clusterv1.ClusterKind {
				b.rename(string(owner.UID), string(cluster.UID))
			}
		}
		object := b.translate(s, stored)
		object.SetResourceVersion("")
		status, hasStatus := object.Object["status"]
		s.Expect(admin.Create(s.ctx, object, client.FieldValidation(metav1.FieldValidationStrict))).To(Succeed())
		b.rename(string(stored.GetUID()), string(object.GetUID()))
		if hasStatus {
			s.Eventually(func() error {
				s.Expect(admin.Get(s.ctx, client.ObjectKeyFromObject(object), object)).To(Succeed())
				object.Object["status"] = status
				return admin.Status().Update(s.ctx, object, client.FieldValidation(metav1.FieldValidationStrict))
			}).Should(Succeed())
		}
	}
	for _, h := range s.allHosts() {
		h.SetFaults(sim.Faults{})
	}
	s.change(cluster, func() { cluster.Spec.Paused = nil })
}

func (b *backup) translate(s *site, stored unstructured.Unstructured) *unstructured.Unstructured {
	const layout = "2006-01-02T15:04:05"
	text, err := json.Marshal(stored.Object)
	s.Expect(err).NotTo(HaveOccurred())
	moved := timestamp.ReplaceAllStringFunc(string(text), func(old string) string {
		then, err := time.Parse(layout, old)
		s.Expect(err).NotTo(HaveOccurred())
		return then.Add(b.age.Truncate(time.Second)).Format(layout)
	})
	object := &unstructured.Unstructured{}
	s.Expect(object.UnmarshalJSON([]byte(strings.NewReplacer(b.renames...).Replace(moved)))).To(Succeed())
	return object
}
