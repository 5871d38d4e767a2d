package override

import (
	"context"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/annotate"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
)

// Override is a host's annotations, as they are written. The zero value is none.
type Override struct{ Mode, Until, WakeRequest, Reserved, Retire string }

// Of returns the override that a host has, whether or not it can be read or has run out.
func Of(host *infrav1.PowerHost) Override {
	a := host.Annotations
	return Override{
		Mode: a[infrav1.OverrideAnnotation], Until: a[infrav1.OverrideUntilAnnotation], WakeRequest: a[infrav1.WakeRequestAnnotation], Reserved: a[infrav1.ReservedAnnotation],
		Retire: a[infrav1.RetireAnnotation],
	}
}

// InForce reports whether a host has an override that has not run out.
func InForce(host *infrav1.PowerHost, now time.Time) bool {
	o := Of(host)
	_, until, err := host.Mode(now)
	return strings.TrimSpace(o.Mode) != "" && (err != nil || !until.IsZero() || strings.TrimSpace(o.Until) == "")
}

// New returns an override that lasts at least for span, or with 0 until it is removed.
func New(mode infrav1.HostMode, now time.Time, span time.Duration) Override {
	o := Override{Mode: string(mode)}
	if span != 0 {
		o.Until = now.Add(span).Add(time.Second - 1).UTC().Format(time.RFC3339)
	}
	if mode == infrav1.ModeAlwaysOn {
		o.WakeRequest = now.UTC().Format(time.RFC3339Nano)
	}
	return o
}

// Write gives a host the override, and updates host. With a resourceVersion it
// conflicts with any change since. It always writes every annotation, so that
// no end survives from another override, not even one that host does not show yet.
func (o Override) Write(ctx context.Context, c client.Writer, host *infrav1.PowerHost, resourceVersion string, options ...client.PatchOption) error {
	// A test that was killed may have left DisownAnnotation, which would act on the next hold.
	return annotate.Changes{
		infrav1.OverrideAnnotation: orNull(o.Mode), infrav1.OverrideUntilAnnotation: orNull(o.Until), infrav1.WakeRequestAnnotation: orNull(o.WakeRequest),
		infrav1.ReservedAnnotation: orNull(o.Reserved), infrav1.RetireAnnotation: orNull(o.Retire), infrav1.DisownAnnotation: nil,
	}.Write(ctx, c, host, resourceVersion, append(options, plugin.FieldOwner)...)
}

// SetDisown sets or removes the annotation that has the provider forget that it has ever switched a host.
func SetDisown(ctx context.Context, c client.Writer, host *infrav1.PowerHost, disown bool) error {
	var value *string
	if disown {
		value = new("true")
	}
	return annotate.Changes{infrav1.DisownAnnotation: value}.Write(ctx, c, host, "", plugin.FieldOwner)
}

func orNull(value string) *string {
	if value == "" {
		return nil
	}
	return &value
}
