package cycle

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

// obedient holds one host, which is at once in the state that its mode asks for.
type obedient struct {
	client.WithWatch
	host fleet.Host
	// written is told of each mode, before the write returns.
	written func(infrav1.HostMode)
}

func (*obedient) Watch(context.Context, client.ObjectList, ...client.ListOption) (watch.Interface, error) {
	return nil, errors.ErrUnsupported
}

func (o *obedient) Get(ctx context.Context, _ client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	switch into := into.(type) {
	case *infrav1.PowerHost:
		o.host.DeepCopyInto(into)
	case *infrav1.PowerHostRecord:
		o.host.Record.DeepCopyInto(into)
	}
	return ctx.Err()
}

func (o *obedient) Patch(ctx context.Context, host client.Object, patch client.Patch, _ ...client.PatchOption) error {
	if _, isHost := host.(*infrav1.PowerHost); !isHost {
		return errors.ErrUnsupported
	}
	data, err := patch.Data(host)
	if err := errors.Join(err, json.Unmarshal(data, o.host.PowerHost)); err != nil {
		return err
	}
	status := &o.host.Status
	switch status.Mode, _, _ = o.host.Mode(time.Now()); status.Mode {
	case infrav1.ModeAlwaysOff:
		status.State, status.Shutdown.Outcome = infrav1.StateAsleep, infrav1.ShutdownGraceful
	case infrav1.ModeAlwaysOn:
		status.State, status.ManagedSince = infrav1.StateAwake, metav1.NewTime(noon)
	case infrav1.ModeUnmanaged:
		if o.host.Annotations[infrav1.DisownAnnotation] != "" {
			status.ManagedSince = metav1.Time{}
		}
	default:
	}
	o.written(status.Mode)
	return o.Get(ctx, client.ObjectKey{}, host)
}

func TestCtrlCDuringAWriteLeavesNoHostOff(t *testing.T) {
	for _, during := range []infrav1.HostMode{infrav1.ModeAlwaysOff, infrav1.ModeAlwaysOn, "no write"} {
		t.Run(string(during), func(t *testing.T) {
			g := NewWithT(t)
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			cluster := &obedient{host: host("a", ""), written: func(mode infrav1.HostMode) {
				if mode == during {
					interrupt()
				}
			}}
			result := newTest(cluster, newPlan(survey.Host{Host: host("a", "")}, 0), plugin.NewProgress(io.Discard)).run(ctx)
			g.Expect(result.Passed).To(Equal(ctx.Err() == nil))
			g.Expect(result.Differences).To(BeEmpty())
			g.Expect(cluster.host.Status).To(And(HaveField("State", infrav1.StateAwake), HaveField("Mode", infrav1.ModeAuto)))
		})
	}
}

func TestHostThatWasNeverClaimedIsDisownedAfterwards(t *testing.T) {
	g, found := NewWithT(t), host("a", "")
	found.Status.ManagedSince = metav1.Time{}
	cluster := &obedient{host: fleet.Host{PowerHost: found.DeepCopy(), Record: found.Record}, written: func(infrav1.HostMode) {}}
	result := newTest(cluster, newPlan(survey.Host{Host: found}, 0), plugin.NewProgress(io.Discard)).run(t.Context())
	g.Expect(result).To(And(HaveField("Passed", true), HaveField("Differences", BeEmpty())))
	g.Expect(cluster.host.Status.ManagedSince).To(BeZero())
	g.Expect(cluster.host.Annotations[infrav1.DisownAnnotation]).To(BeEmpty())
}
