package fleet

import (
	"cmp"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// The guess for a host whose watts are unknown. It is never counted as a saving.
const (
	wattsPerHost = 5
	wattsPerCore = 3
	wattsPerGiB  = 0.25
	wattsPerGPU  = 25
)

// IdleWatts returns the host's draw as measured, or as declared, or as guessed from its size. It is 0 if even that is unknown.
func (h Host) IdleWatts() (watts float64, guessed bool) {
	switch {
	case h.Record != nil && len(h.Record.Spec.Draw.Awake) > 0:
		lowest := slices.MinFunc(h.Record.Spec.Draw.Awake, func(a, b infrav1.WattsReading) int { return a.Watts.Cmp(b.Watts) })
		return lowest.Watts.AsApproximateFloat64(), false
	case h.Spec.Watts.Idle != nil:
		return h.Spec.Watts.Idle.AsApproximateFloat64(), false
	}
	size := h.Spec.Allocatable
	if h.Node() != nil && len(h.Node().Allocatable) > 0 {
		size = h.Node().Allocatable
	}
	if len(size) == 0 {
		return 0, true
	}
	return GuessWatts(size), true
}

// GuessWatts returns the idle draw of a host of some size.
func GuessWatts(size corev1.ResourceList) float64 {
	watts := wattsPerHost + wattsPerCore*size.Cpu().AsApproximateFloat64() + wattsPerGiB*size.Memory().AsApproximateFloat64()/(1<<30)
	for _, name := range []corev1.ResourceName{"nvidia.com/gpu", "amd.com/gpu"} {
		gpus := size[name]
		watts += wattsPerGPU * gpus.AsApproximateFloat64()
	}
	return watts
}

// PeakWatts returns the most that the host draws: as declared, or as measured, or else its idle draw. It is nil if nothing tells.
func (h Host) PeakWatts() *resource.Quantity {
	if h.Spec.Watts.Peak != nil || h.Record == nil {
		return cmp.Or(h.Spec.Watts.Peak, h.Spec.Watts.Idle)
	}
	var highest *resource.Quantity
	draw := &h.Record.Spec.Draw
	if draw.Peak != nil {
		highest = &draw.Peak.Watts
	}
	for i := range draw.Awake {
		if highest == nil || draw.Awake[i].Watts.Cmp(*highest) > 0 {
			highest = &draw.Awake[i].Watts
		}
	}
	return cmp.Or(highest, h.Spec.Watts.Idle)
}

// appetite is the watts in steps of a tenth, so that hosts which differ only by a meter's noise still take turns.
func (h Host) appetite() float64 {
	watts, _ := h.IdleWatts()
	return math.Round(math.Log(max(watts, 1)) / math.Log(1.1))
}
