package redfish

import (
	"sync"
	"time"

	schema "github.com/stmcginnis/gofish/redfish"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// shortestHold is far longer than a shutdown takes, however low shutdownSeconds is set.
const shortestHold = 30 * time.Minute

// button remembers the last press of the power button. A BMC that has nothing
// better reads On until a shutdown is over, and a press just after that starts the host.
type button struct {
	// hold is how long a press may still be taking effect.
	hold time.Duration

	mu      sync.Mutex
	bootID  string
	pressed time.Time
}

// take notes a press for this boot, unless an earlier one holds.
func (b *button) take(bootID string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	rebooted := bootID != "" && b.bootID != "" && bootID != b.bootID
	if !b.pressed.IsZero() && time.Since(b.pressed) < b.hold && !rebooted {
		return false
	}
	b.bootID, b.pressed = bootID, time.Now()
	return true
}

// release forgets a press that has had its effect, or can have none.
func (b *button) release() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pressed = time.Time{}
}

// press is post for PushPowerButton. It returns nil too if the host is on its way off without one.
func (c *call) press(s *system, path, bootID string, headers map[string]string) *failure {
	if !c.button.take(bootID) {
		return &failure{Fault: power.Faultf(infrav1.ShutdownFailedReason, "The power button of system %s of %s was pressed already, and the host is still on. "+
			"Another press could start it again, so none follows within %.0f minutes. If it stays on, check that the button shuts it down, or add ssh or nodePod to spec.power.",
			c.name(s.link), c.target, c.button.hold.Minutes())}
	}
	// Other requests have come since the state was read, and each may have taken many seconds.
	now, failed := c.readSystem(s.link)
	switch {
	case failed != nil:
	case now.PowerState == schema.OnPowerState:
		failed = c.post(path, resetRequest{schema.PushPowerButtonResetType}, headers)
		if failed == nil || failed.MaybeDelivered {
			return failed
		}
	case now.PowerState != schema.OffPowerState && now.PowerState != schema.PoweringOffPowerState:
		failed = &failure{Fault: power.Faultf(infrav1.DeviceFailedReason, "System %s of %s does not read On, so its power button was not pressed. If this lasts, look at the host's console.", c.name(s.link), c.target)}
	}
	c.button.release()
	return failed
}
