package override

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// Override is a host's two annotations, as they are written. The zero value is none.
type Override struct{ Mode, Until string }

// Of returns the override that a host has, whether or not it can be read or has run out.
func Of(host *infrav1.PowerHost) Override {
	return Override{Mode: host.Annotations[infrav1.OverrideAnnotation], Until: host.Annotations[infrav1.OverrideUntilAnnotation]}
}

// InForce reports whether a host has an override that has not run out.
func InForce(host *infrav1.PowerHost, now time.Time) bool {
	o := Of(host)
	_, until, err := host.Mode(now)
	return strings.TrimSpace(o.Mode) != "" && (err != nil || !until.IsZero() || strings.TrimSpace(o.Until) == "")
}

// New returns an override that lasts at least for span, or with 0 until it is removed.
func New(mode infrav1.HostMode, now time.Time, span time.Duration) Override {
	if span == 0 {
		return Override{Mode: string(mode)}
	}
	return Override{Mode: string(mode), Until: now.Add(span).Add(time.Second - 1).UTC().Format(time.RFC3339)}
}

// Write gives a host the override, and updates host. With a resourceVersion it
// conflicts with any change since. It always writes both annotations, so that
// no end survives from another override, not even one that host does not show yet.
func (o Override) Write(ctx context.Context, c client.Writer, host *infrav1.PowerHost, resourceVersion string, options ...client.PatchOption) error {
	var patch struct {
		Metadata struct {
			ResourceVersion string             `json:"resourceVersion,omitempty"`
			Annotations     map[string]*string `json:"annotations"`
		} `json:"metadata"`
	}
	patch.Metadata.ResourceVersion = resourceVersion
	patch.Metadata.Annotations = map[string]*string{infrav1.OverrideAnnotation: orNull(o.Mode), infrav1.OverrideUntilAnnotation: orNull(o.Until)}
	data, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	return c.Patch(ctx, host, client.RawPatch(types.MergePatchType, data), append(options, fieldOwner)...)
}

// fieldOwner must not start with "kubectl": Flux removes what such a manager has written.
const fieldOwner = client.FieldOwner("powerhost-plugin")

func orNull(value string) *string {
	if value == "" {
		return nil
	}
	return &value
}
