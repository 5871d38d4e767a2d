package podrun

import (
	"context"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// Turn keeps the calls of one method apart, since each run deletes the pod of any other.
type Turn chan struct{}

// NewTurn returns a Turn that nobody has.
func NewTurn() Turn { return make(Turn, 1) }

// Take waits for the turn. Its error is a *power.Fault.
func (t Turn) Take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return power.Faultf(infrav1.PodFailedReason, "An earlier pod for this host has not ended yet. Wait for it.")
	}
}

// Release ends the turn.
func (t Turn) Release() { <-t }
