package redfish

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/stmcginnis/gofish/common"
	schema "github.com/stmcginnis/gofish/redfish"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

const (
	systemsPath = "/redfish/v1/Systems"
	// maxSystems bounds the requests of a discovery.
	maxSystems = 8
)

var systemSegment = regexp.MustCompile(`(?i)/Systems/([^/?#]+)`)

// system is the part of a ComputerSystem that matters here.
type system struct {
	// link is where it was read.
	link string

	Self       string `json:"@odata.id"`
	ETag       string `json:"@odata.etag"`
	UUID       string
	PowerState schema.PowerState
	Actions    struct {
		Reset *resetAction `json:"#ComputerSystem.Reset"`
	}
	Links struct{ Chassis common.Links }
}

// choice is what a discovery found.
type choice struct {
	link, uuid string
	// among are all the systems that it was chosen from.
	among []string
	// doubted is set once others have appeared. It then serves only to compare with.
	doubted bool
}

// systemIn returns the ID of the system that a link leads to or into, or "".
func systemIn(link string) string {
	match := systemSegment.FindStringSubmatch(link)
	if match == nil {
		return ""
	}
	if id, err := url.PathUnescape(match[1]); err == nil {
		return id
	}
	return match[1]
}

func (c *call) state(s *system) (power.State, error) {
	switch s.PowerState {
	case schema.OnPowerState, schema.PausedPowerState:
		return power.On, nil
	case schema.OffPowerState:
		c.button.release()
		return power.Off, nil
	case schema.PoweringOnPowerState, schema.PoweringOffPowerState:
		return power.Changing, nil
	default:
		return "", power.Faultf(infrav1.DeviceFailedReason, "System %s of %s gives no known PowerState. If this lasts, restart the BMC.", c.name(s.link), c.target)
	}
}

func (c *call) readSystem(link string) (*system, *failure) {
	what := "system " + c.name(link)
	found, failed := read[system](c, link, what)
	if failed != nil {
		return nil, failed
	}
	// An error with status 200 must not pass for a system that cannot be reset.
	if found.Self == "" && found.PowerState == "" {
		return nil, c.notRedfish("a request for " + what)
	}
	found.link = link
	return found, nil
}

// system reads the host's system: the named one, the remembered one, or a newly discovered one.
func (c *call) system() (*system, error) {
	if c.address.system != "" {
		return c.namedSystem()
	}
	if chosen := c.chosen.Load(); chosen != nil && !chosen.doubted {
		found, failed := c.readSystem(chosen.link)
		if failed == nil {
			return found, nil
		}
		// A system that is busy or broken is still the right one.
		if !failed.missing() {
			return nil, failed.Fault
		}
	}
	links, err := c.listSystems()
	if err != nil {
		return nil, err
	}
	return c.discover(links)
}

// systemToSwitch is system, but does not rely on a choice that was made before
// some other system appeared: a BMC that is starting may list only a part.
func (c *call) systemToSwitch() (*system, error) {
	chosen := c.chosen.Load()
	if chosen == nil || chosen.doubted {
		return c.system()
	}
	links, err := c.listSystems()
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(links, func(link string) bool { return !slices.Contains(chosen.among, link) }) {
		c.chosen.CompareAndSwap(chosen, &choice{link: chosen.link, uuid: chosen.uuid, doubted: true})
		return c.discover(links)
	}
	return c.system()
}

func (c *call) namedSystem() (*system, error) {
	found, failed := c.readSystem(systemsPath + "/" + url.PathEscape(c.address.system))
	if failed == nil {
		return found, nil
	}
	if !failed.missing() {
		return nil, failed.Fault
	}
	list, failed := read[systemList](c, systemsPath, "the list of systems")
	if failed != nil {
		return nil, failed.Fault
	}
	if len(list.Members) == 0 {
		return nil, c.noSystems()
	}
	return nil, power.Faultf(infrav1.DeviceFailedReason, "There is no system %q on %s, which lists: %s. Correct the ID in %s.",
		c.address.system, c.target, c.names(list.Members.ToStrings()), field)
}

type systemList struct {
	Members common.Links
	Count   int    `json:"Members@odata.count"`
	Next    string `json:"Members@odata.nextLink"`
}

// listSystems returns the links of all systems that could be the host, or an error.
func (c *call) listSystems() ([]string, error) {
	list, failed := read[systemList](c, systemsPath, "the list of systems")
	if failed != nil {
		return nil, failed.Fault
	}
	links := slices.Compact(slices.Sorted(slices.Values(list.Members.ToStrings())))
	// NVIDIA lists a GPU baseboard as a system. It is never the host, and it
	// answers 503 while the host is off, which would keep that from being woken.
	links = slices.DeleteFunc(links, func(link string) bool { return strings.HasPrefix(systemIn(link), "HGX_Baseboard_") })
	if len(links) == 0 {
		return nil, c.noSystems()
	}
	if len(links) > maxSystems || list.Next != "" || list.Count > len(list.Members) {
		return nil, power.Faultf(infrav1.MethodInvalidReason, "There are more systems on %s than can be compared, among them: %s. Set %s.systemID.", c.target, c.names(links), field)
	}
	return links, nil
}

func (c *call) noSystems() error {
	return power.Faultf(infrav1.DeviceFailedReason, "No system is listed by %s. If it is not just starting, check %s.address.", c.target, field)
}

// discover chooses the only system, or the only one that can be reset.
func (c *call) discover(links []string) (*system, error) {
	var candidates []*system
	var resettable, unreadable []string
	for _, link := range links {
		found, failed := c.readSystem(link)
		switch {
		case failed != nil && (failed.endsCall() || len(links) == 1):
			return nil, failed.Fault
		case failed != nil:
			unreadable = append(unreadable, link)
		case found.Actions.Reset != nil || len(links) == 1:
			candidates, resettable = append(candidates, found), append(resettable, link)
		}
	}
	switch {
	case len(candidates) > 1:
		return nil, power.Faultf(infrav1.MethodInvalidReason, "Several systems of %s can be switched: %s. Set %s.systemID to this host's.", c.target, c.names(resettable), field)
	case len(unreadable) > 0:
		// The one that does not answer may be the host, and the one that does its neighbour.
		return nil, power.Faultf(infrav1.DeviceFailedReason, "It is not known which system of %s is this host (%s), because some cannot be read (%s). Set %s.systemID.", c.target, c.names(links), c.names(unreadable), field)
	case len(candidates) == 0:
		return nil, power.Faultf(infrav1.NotSupportedReason, "No system of %s has a Reset action: %s. Check %s.address, and the account's role.", c.target, c.names(links), field)
	}

	found := candidates[0]
	// New firmware may rename a system. Another UUID as well makes it another machine.
	if before := c.chosen.Load(); before != nil && before.link != found.link && before.uuid != "" && !strings.EqualFold(before.uuid, found.UUID) {
		return nil, power.Faultf(infrav1.DeviceFailedReason, "System %s of %s has given way to another machine, %s. Set %s.systemID to this host's.", c.name(before.link), c.target, c.name(found.link), field)
	}
	c.chosen.Store(&choice{link: found.link, uuid: found.UUID, among: links})
	return found, nil
}
