package chaos

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/checker"
)

const (
	// occasion is how long a person waits for a host to be in the state that they need.
	occasion = 2 * time.Minute
	aMoment  = 6 * time.Second
)

var peopleFaults = []*fault{
	{name: "a button starts a host", fits: anyModel, strike: func(_ context.Context, s strike) error {
		s.target.start()
		return nil
	}},
	{name: "a button shuts a host down", fits: anyModel, strike: func(_ context.Context, s strike) error {
		s.target.ShutDownByHand()
		return nil
	}},
	{name: "a button resets a host", fits: anyModel, strike: func(_ context.Context, s strike) error {
		s.target.Reboot()
		return nil
	}},
	{name: "a button starts another system", fits: anyModel, lasts: 20 * time.Second, strike: func(ctx context.Context, s strike) error {
		s.target.PullPlug()
		time.AfterFunc(poll, s.target.start)
		s.ailFor(ctx, func(a *ailing) { a.NoKubelet = true })
		return nil
	}},

	annotation("a host is AlwaysOn", infrav1.OverrideAnnotation, string(infrav1.ModeAlwaysOn)),
	annotation("a host is AlwaysOff", infrav1.OverrideAnnotation, string(infrav1.ModeAlwaysOff)),
	annotation("a host is Unmanaged", infrav1.OverrideAnnotation, string(infrav1.ModeUnmanaged)),
	annotation("a host is paused", clusterv1.PausedAnnotation, "true"),
	{name: "a host's node policy is edited", fits: deletesNode, lasts: aMoment, strike: func(ctx context.Context, s strike) error {
		err := s.target.edit(ctx, func(h *infrav1.PowerHost) { h.Spec.NodePolicy = infrav1.NodePolicyKeep })
		pause(ctx, s.lasts)
		return errors.Join(err, s.target.edit(ctx, func(h *infrav1.PowerHost) { h.Spec.NodePolicy = infrav1.NodePolicyDelete }))
	}},
	{name: "a PowerHost is deleted", fits: anyModel, alone: "lan", strike: deleteHost},

	{name: "a Secret is edited", fits: hasSecret, lasts: aMoment, strike: spoilSecret(func(ctx context.Context, secret *corev1.Secret) error {
		secret.Data["password"] = []byte("wrong")
		return putSecret(ctx, secret)
	})},
	{name: "a Secret is deleted", fits: hasSecret, lasts: aMoment, strike: spoilSecret(func(ctx context.Context, secret *corev1.Secret) error {
		return remove(ctx, secret)
	})},

	{name: "a Node is edited", fits: anyModel, strike: func(ctx context.Context, s strike) error {
		return s.onOccasion(ctx, func(ctx context.Context) error {
			return s.target.editNode(ctx, func(node *corev1.Node) bool {
				checker.Mark(node)
				return checker.Tended(node)
			})
		})
	}},
	{name: "a Node is cordoned", fits: anyModel, lasts: 2 * aMoment, strike: cordon},
	{name: "a Node is deleted", fits: anyModel, strike: func(ctx context.Context, s strike) error {
		return s.onOccasion(ctx, func(ctx context.Context) error {
			return insist(ctx, func() error {
				node := &corev1.Node{}
				if err := admin.Get(ctx, client.ObjectKey{Name: s.target.Name()}, node); err != nil {
					return err
				}
				checker.Doom(node)
				if err := admin.Update(ctx, node); err != nil {
					return err
				}
				return admin.Delete(ctx, node, client.Preconditions{UID: &node.UID})
			})
		})
	}},

	{name: "a pod has a disruption budget", fits: anyModel, lasts: 2 * aMoment, strike: guardedPod(false)},
	{name: "a PowerMachine is deleted under a pod with a budget", fits: func(m model) bool { return !m.keepsNode() && !m.plug }, lasts: aMoment, strike: guardedPod(true)},
}

func hasSecret(m model) bool { return m.ssh || m.hasDevice() }

// onOccasion returns errNotNow if try has not succeeded in time.
func (s strike) onOccasion(ctx context.Context, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, occasion)
	defer cancel()
	if try(ctx) != nil {
		return errNotNow
	}
	return nil
}

func annotation(name, key, value string) *fault {
	return &fault{name: name, fits: anyModel, lasts: aMoment, strike: func(ctx context.Context, s strike) error {
		if key == infrav1.OverrideAnnotation {
			s.target.overrides.Add(1)
			defer s.target.overrides.Add(-1)
		}
		err := s.target.annotate(ctx, key, value)
		pause(ctx, s.lasts)
		return errors.Join(err, s.target.annotate(ctx, key, ""))
	}}
}

// deleteHost leaves it to the operator to enrol the host again.
func deleteHost(ctx context.Context, s strike) error { return remove(ctx, s.target.object.DeepCopy()) }

func spoilSecret(spoil func(context.Context, *corev1.Secret) error) func(context.Context, strike) error {
	return func(ctx context.Context, s strike) error {
		secret := s.target.secrets[s.number%len(s.target.secrets)]
		err := spoil(ctx, secret.DeepCopy())
		pause(ctx, s.lasts)
		return errors.Join(err, putSecret(ctx, secret))
	}
}

func putSecret(ctx context.Context, want *corev1.Secret) error {
	return insist(ctx, func() error {
		secret := want.DeepCopy()
		_, err := controllerutil.CreateOrUpdate(ctx, admin, secret, func() error {
			secret.Data = want.DeepCopy().Data
			return nil
		})
		return err
	})
}

// cordon leaves it to the operator to lift the cordon, which may take a wake.
func cordon(ctx context.Context, s strike) error {
	s.target.cordons.Add(1)
	defer s.target.cordons.Add(-1)
	err := s.onOccasion(ctx, func(ctx context.Context) error {
		return s.target.editNode(ctx, func(node *corev1.Node) bool {
			// To a Node that is cordoned already, kubectl writes nothing.
			free := !node.Spec.Unschedulable
			checker.Cordon(node)
			return free
		})
	})
	pause(ctx, s.lasts)
	return err
}

// guardedPod puts a pod on a Node that is open, and lifts its budget later. If the
// PowerMachine is deleted, Cluster API skips its drain and leaves the pod to the provider.
func guardedPod(deletePowerMachine bool) func(context.Context, strike) error {
	return func(ctx context.Context, s strike) error {
		guarded := pod(fmt.Sprintf("guarded-%d", s.number), s.target)
		budget := &policyv1.PodDisruptionBudget{ObjectMeta: *guarded.ObjectMeta.DeepCopy(), Spec: policyv1.PodDisruptionBudgetSpec{
			MinAvailable: new(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: guarded.Labels},
		}}
		var claim *infrav1.Claim
		place := func(ctx context.Context) (err error) {
			if deletePowerMachine {
				if claim, err = s.provisionedClaim(ctx); err != nil {
					return err
				}
			}
			return s.place(ctx, budget, guarded)
		}
		if deletePowerMachine {
			s.target.awaited.Add(1)
			defer s.target.awaited.Add(-1)
		}
		err := s.onOccasion(ctx, func(ctx context.Context) error { return insist(ctx, func() error { return place(ctx) }) })
		if err == nil && deletePowerMachine {
			err = remove(ctx, &infrav1.PowerMachine{ObjectMeta: s.meta(claim.PowerMachineName)})
		}
		pause(ctx, s.lasts)
		return errors.Join(err, remove(ctx, budget))
	}
}
