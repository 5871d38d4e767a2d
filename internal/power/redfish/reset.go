package redfish

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	schema "github.com/stmcginnis/gofish/redfish"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// change is one way to switch a system.
type change struct {
	reset schema.ResetType
	// alternative is sent if the BMC lists it and not reset.
	alternative schema.ResetType
	// bootID is the boot that a press of the button is to end.
	bootID string
	// onlyIfListed keeps a reset from a BMC that leaves it out of its list, and
	// so might take it for a harsher one. Otherwise the BMC gets to decide.
	onlyIfListed bool
	// done are the states in which there is nothing to send.
	done []schema.PowerState
	// tooEarly is the opposite change, during which a request could be lost.
	tooEarly schema.PowerState
}

type resetAction struct {
	Target  string             `json:"target"`
	Allowed []schema.ResetType `json:"ResetType@Redfish.AllowableValues"`
	Info    string             `json:"@Redfish.ActionInfo"`
}

type resetRequest struct{ ResetType schema.ResetType }

type actionInfo struct {
	Parameters []struct {
		Name            string
		AllowableValues []schema.ResetType
	}
}

func (m *Method) apply(ctx context.Context, wanted change) (power.Report, error) {
	c, err := m.begin(ctx)
	if err != nil {
		return power.Report{}, err
	}
	found, err := c.systemToSwitch()
	if err != nil {
		return power.Report{}, err
	}
	if _, err := c.state(found); err != nil {
		return power.Report{}, err
	}
	if !slices.Contains(wanted.done, found.PowerState) {
		if err := c.reset(found, wanted); err != nil {
			return power.Report{}, err
		}
	}
	return power.Report{Detail: "system " + c.name(found.link) + " of " + c.target}, nil
}

func (c *call) reset(s *system, wanted change) error {
	if s.PowerState == wanted.tooEarly {
		return power.Faultf(infrav1.DeviceFailedReason, "System %s of %s is still %s, so %s has to wait. If this lasts, look at the host's console.", c.name(s.link), c.target, s.PowerState, wanted.reset)
	}
	path, err := c.resetPath(s)
	if err != nil {
		return err
	}
	reset, listed, err := c.resetType(s, wanted)
	if err != nil {
		return err
	}
	send := func(headers map[string]string) *failure {
		if reset == schema.PushPowerButtonResetType {
			return c.press(s, path, wanted.bootID, headers)
		}
		return c.post(path, resetRequest{reset}, headers)
	}

	// Some BMCs refuse any If-Match on an action, so it is sent only on demand.
	failed := send(nil)
	if failed != nil && failed.status == http.StatusPreconditionRequired {
		failed = send(map[string]string{"If-Match": cmp.Or(s.ETag, "*")})
	}
	if failed == nil {
		return nil
	}
	if failed.endsCall() {
		return failed.Fault
	}

	// BMCs refuse to enter the state that they are in, each with another status.
	now, unread := c.readSystem(s.link)
	switch {
	case unread == nil && slices.Contains(wanted.done, now.PowerState):
		return nil
	case unread != nil && unread.Reason == infrav1.AuthenticationFailedReason:
		unread.MaybeDelivered = failed.MaybeDelivered
		return unread.Fault
	// Not every BMC says why. One that never offered a shutdown must not pass for a host that ignores it.
	case failed.unsupported, wanted.onlyIfListed && !listed && failed.status == http.StatusBadRequest:
		fault := c.notOffered(s, reset)
		fault.MaybeDelivered = failed.MaybeDelivered
		return fault
	default:
		return failed.Fault
	}
}

func (c *call) resetPath(s *system) (string, error) {
	action := s.Actions.Reset
	if action == nil || action.Target == "" {
		return "", power.Faultf(infrav1.NotSupportedReason, "System %s of %s has no Reset action. Check the ID in %s, and the account's role.", c.name(s.link), c.target, field)
	}
	path, ok := c.address.resolve(action.Target)
	if !ok {
		return "", c.badLink("the Reset action").Fault
	}
	// Self differs from the link if that is an alias, such as a virtual machine's name.
	if id := systemIn(path); id != "" && !strings.EqualFold(id, systemIn(s.link)) && !strings.EqualFold(id, systemIn(s.Self)) {
		return "", power.Faultf(infrav1.DeviceFailedReason, "The Reset action of system %s of %s leads to system %s, so it was not used. Update the BMC's firmware.", c.name(s.link), c.target, c.name(path))
	}
	return path, nil
}

// resetType chooses what to send, and says whether the BMC lists it. A BMC lists its
// types in the action, in a resource of their own, in both with differences, or nowhere.
func (c *call) resetType(s *system, wanted change) (schema.ResetType, bool, error) {
	action := s.Actions.Reset
	listed := action.Allowed
	if action.Info != "" && !slices.Contains(listed, wanted.reset) {
		info, failed := read[actionInfo](c, action.Info, "the reset types")
		switch {
		case failed == nil:
			for _, parameter := range info.Parameters {
				if parameter.Name == "ResetType" {
					listed = append(listed, parameter.AllowableValues...)
				}
			}
		// A list that exists, and cannot be read just now, may lack the type.
		case failed.endsCall(), wanted.onlyIfListed && !failed.missing():
			return "", false, failed.Fault
		}
	}
	switch {
	case slices.Contains(listed, wanted.reset):
		return wanted.reset, true, nil
	case wanted.alternative != "" && slices.Contains(listed, wanted.alternative):
		return wanted.alternative, true, nil
	case wanted.onlyIfListed && len(listed) > 0:
		return "", false, c.notOffered(s, wanted.reset)
	default:
		return wanted.reset, false, nil
	}
}

func (c *call) notOffered(s *system, reset schema.ResetType) *power.Fault {
	next := "Update the BMC's firmware, or add another method to spec.power."
	if reset == schema.GracefulShutdownResetType || reset == schema.PushPowerButtonResetType {
		next = "Add ssh or nodePod to spec.power to shut the host down."
	}
	return power.Faultf(infrav1.NotSupportedReason, "System %s of %s does not offer %s. %s", c.name(s.link), c.target, reset, next)
}
