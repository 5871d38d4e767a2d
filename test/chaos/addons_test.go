package chaos

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/checker"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

const finalizer = "example.com/storage"

func deletesNode(m model) bool { return !m.keepsNode() }

// addOnFaults are what storage and the pod network do to Nodes.
var addOnFaults = []*fault{
	{name: "a host sleeps with a local volume", fits: deletesNode, lasts: 2 * aMoment, strike: func(ctx context.Context, s strike) error {
		volume := localVolume(fmt.Sprintf("volume-%d", s.number), s.target)
		err := s.sleepTied(ctx, func(*corev1.Node) bool {
			return client.IgnoreAlreadyExists(admin.Create(ctx, volume.DeepCopy())) == nil
		})
		return errors.Join(err, remove(ctx, volume))
	}},
	{name: "a host sleeps with a finalizer on its Node", fits: deletesNode, lasts: 2 * aMoment, strike: func(ctx context.Context, s strike) error {
		own := fmt.Sprintf("%s-%d", finalizer, s.number)
		err := s.sleepTied(ctx, func(node *corev1.Node) bool { return controllerutil.AddFinalizer(node, own) })
		return errors.Join(err, insist(ctx, func() error {
			node := &corev1.Node{}
			if err := admin.Get(ctx, client.ObjectKey{Name: s.target.Name()}, node); err != nil || !controllerutil.RemoveFinalizer(node, own) {
				return client.IgnoreNotFound(err)
			}
			return admin.Update(ctx, node)
		}))
	}},
	{name: "another Node takes a sleeping host's pod range", fits: deletesNode, strike: takeRange},
}

// override sets the target's mode until done has come true. It returns errNotNow if that takes too long.
func (s strike) override(ctx context.Context, mode infrav1.HostMode, done func(context.Context) error) error {
	s.target.overrides.Add(1)
	defer s.target.overrides.Add(-1)
	err := s.onOccasion(ctx, func(ctx context.Context) error {
		return insist(ctx, func() error {
			// Another fault may have removed the annotation, or the PowerHost.
			object, err := s.target.read(ctx)
			if err == nil && object.Annotations[infrav1.OverrideAnnotation] == "" {
				err = s.target.annotate(ctx, infrav1.OverrideAnnotation, string(mode))
			}
			if err != nil {
				return err
			}
			return done(ctx)
		})
	})
	return errors.Join(err, s.target.annotate(ctx, infrav1.OverrideAnnotation, ""))
}

// awakeNode returns the target's Node, once that runs and is tended.
func (s strike) awakeNode(ctx context.Context) (*corev1.Node, error) {
	node := &corev1.Node{}
	if err := admin.Get(ctx, client.ObjectKey{Name: s.target.Name()}, node); err != nil {
		return nil, err
	}
	if !s.target.KubeletRunning() || !checker.Tended(node) || node.Spec.PodCIDR == "" {
		return nil, errNotNow
	}
	return node, nil
}

// sleepTied ties the Node of a running host, and has that host sleep once the tie is no news.
func (s strike) sleepTied(ctx context.Context, tie func(*corev1.Node) bool) error {
	err := s.override(ctx, infrav1.ModeAlwaysOn, func(ctx context.Context) error {
		node, err := s.awakeNode(ctx)
		if err != nil {
			return err
		}
		if tie(node) {
			err = admin.Update(ctx, node)
		}
		pause(ctx, recall)
		return err
	})
	if err != nil {
		return err
	}
	return s.override(ctx, infrav1.ModeAlwaysOff, func(ctx context.Context) error {
		if s.target.State() == sim.Up {
			return errNotNow
		}
		pause(ctx, s.lasts)
		return nil
	})
}

// takeRange keeps the range taken until the host is back.
func takeRange(ctx context.Context, s strike) error {
	var podRange string
	wake := func(ctx context.Context) error {
		node, err := s.awakeNode(ctx)
		if err == nil {
			podRange = node.Spec.PodCIDR
		}
		return err
	}
	if err := s.override(ctx, infrav1.ModeAlwaysOn, wake); err != nil {
		return err
	}
	other := squatter(fmt.Sprintf("squatter-%d", s.number), podRange)
	err := s.override(ctx, infrav1.ModeAlwaysOff, func(ctx context.Context) error {
		if !gone(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: s.target.Name()}}) {
			return errNotNow
		}
		err := client.IgnoreAlreadyExists(admin.Create(ctx, other.DeepCopy()))
		pause(ctx, aMoment/3)
		return err
	})
	if err == nil {
		err = s.override(ctx, infrav1.ModeAlwaysOn, wake)
	}
	return errors.Join(err, remove(ctx, other))
}

// squatter is a Node of no host's.
func squatter(name, podRange string) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{PodCIDR: podRange, PodCIDRs: []string{podRange}}}
}

func localVolume(name string, h *host) *corev1.PersistentVolume {
	return &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeSpec{
		Capacity:               corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")},
		AccessModes:            []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		PersistentVolumeSource: corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/data"}},
		NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{h.Name()}}},
		}}}},
	}}
}
