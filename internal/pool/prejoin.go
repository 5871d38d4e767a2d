package pool

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
)

const (
	// prejoinGrace is how long a temporary Machine may be without its host before that is a fault.
	prejoinGrace = time.Minute
	// prejoinTimeout is how long it may wait for Cluster API or a bootstrap
	// provider. Its successor has a fresh copy of a template that may have been mended.
	prejoinTimeout = 5 * time.Minute
)

// Prejoin is what a pool's pre-join depends on.
type Prejoin struct {
	// MachineName is that of the temporary Machine, whether or not it exists.
	MachineName string
	// Machine is the temporary Machine, or nil.
	Machine *TemporaryMachine
	// Paused is set while the target is.
	Paused bool
	// ClusterInitialized is set once there is a control plane to join.
	ClusterInitialized bool
}

// TemporaryMachine is a Machine that exists only to join one host.
type TemporaryMachine struct {
	Host     string
	Created  time.Time
	Deleting bool
	// Done is set once it is provisioned and has its nodeRef.
	Done bool
	// Outdated is set if the target's Machines now have another version or bootstrap configuration.
	Outdated bool
}

// PrejoinAction is what to do about the temporary Machine.
type PrejoinAction string

const (
	// PrejoinWait does nothing.
	PrejoinWait PrejoinAction = ""
	// PrejoinStart creates it.
	PrejoinStart PrejoinAction = "Start"
	// PrejoinSupply sees to it that it has what it needs to claim its host.
	PrejoinSupply PrejoinAction = "Supply"
	// PrejoinFinish deletes it, since its host has joined.
	PrejoinFinish PrejoinAction = "Finish"
	// PrejoinYield deletes it, since the join is no longer wanted.
	PrejoinYield PrejoinAction = "Yield"
	// PrejoinFail deletes it, since the join did not work.
	PrejoinFail PrejoinAction = "Fail"
)

// PrejoinStep is what a pool's pre-join needs now.
type PrejoinStep struct {
	Action PrejoinAction
	Host   string
	// Message says what is happening or awaited. It is empty when nothing is left to join.
	Message string
	// Overdue is set for a Machine that should have claimed its host by now.
	Overdue bool
	// Again is when to decide again if nothing happens, or zero.
	Again time.Time
}

// NextPrejoin returns what a pool's pre-join needs now, given the pool's plan.
func NextPrejoin(p Pool, plan Plan, prejoin Prejoin, now time.Time) PrejoinStep {
	if prejoin.Machine != nil {
		return p.followPrejoin(plan, prejoin, now)
	}
	if p.Spec.Prejoin != infrav1.PrejoinEnabled || !p.HasBootstrapData {
		return PrejoinStep{}
	}
	waiting := slices.DeleteFunc(slices.Clone(p.Hosts), func(host fleet.Host) bool {
		return !unjoined(host) || !p.Need.Selects(host) || !Serves(host, now) || host.Claimed()
	})
	if len(waiting) == 0 {
		return PrejoinStep{}
	}
	// A claim holds only a name, so a new Machine would be taken for the last one.
	if last, held := p.hostOf(prejoin.MachineName); held {
		return PrejoinStep{Message: fmt.Sprintf("Pre-join waits for host %s to be released.", last.Name)}
	}
	if why := p.holdsPrejoin(plan, prejoin); why != "" {
		return PrejoinStep{Message: "Pre-join waits, because " + why + "."}
	}

	slices.SortFunc(waiting, joinOrder)
	i := slices.IndexFunc(waiting, func(host fleet.Host) bool {
		return fleet.Obstacle(host, p.Need, now) == "" && p.Limits.againstPrejoin(host) == ""
	})
	if limit := p.Limits.againstPrejoin(waiting[0]); i < 0 && limit != "" {
		return PrejoinStep{Message: "Pre-join waits, because " + limit}
	}
	if i < 0 {
		return PrejoinStep{Message: fmt.Sprintf("Pre-join waits for a host that can be claimed. Look at the Claimable condition of %s.", waiting[0].Name)}
	}
	return PrejoinStep{Action: PrejoinStart, Host: waiting[i].Name, Message: joining(waiting[i].Name, prejoin)}
}

func joining(host string, prejoin Prejoin) string {
	return fmt.Sprintf("Joining host %s ahead of demand, with Machine %s.", host, prejoin.MachineName)
}

func unjoined(host fleet.Host) bool {
	return host.Spec.Join != nil && host.Membership() == nil
}

// prejoining reports whether a host is claimed only to be joined.
func prejoining(host fleet.Host) bool { return host.Claimed() && host.Claim().Prejoin }

// lastFailure is zero for a host that has not failed.
func lastFailure(host fleet.Host) time.Time {
	if host.Record == nil || host.Record.Spec.Failure == nil {
		return time.Time{}
	}
	return host.Record.Spec.Failure.Time.Time
}

// joinOrder puts hosts that have failed last, since a back-off can be shorter than a
// join. The others come in the order in which demand would take them.
func joinOrder(a, b fleet.Host) int {
	return cmp.Or(
		lastFailure(a).Compare(lastFailure(b)),
		cmp.Compare(ptr.Deref(b.Spec.Priority, 0), ptr.Deref(a.Spec.Priority, 0)),
		cmp.Compare(a.Name, b.Name),
	)
}

func (p Pool) hostOf(machine string) (fleet.Host, bool) {
	for _, host := range p.Hosts {
		if host.MachineName() == machine {
			return host, true
		}
	}
	return fleet.Host{}, false
}

// holdsPrejoin returns why no host may be claimed for a pre-join now, or nothing.
func (p Pool) holdsPrejoin(plan Plan, prejoin Prejoin) string {
	const demand = "the pool's own Machines need hosts"
	switch {
	case p.Spec.Prejoin != infrav1.PrejoinEnabled:
		return "prejoin is disabled"
	case !p.HasBootstrapData:
		return "the target has no bootstrap data"
	case prejoin.Paused:
		return "the target is paused"
	case !prejoin.ClusterInitialized:
		return "the Cluster's control plane is not initialized"
	case p.New && !plan.Adopted:
		return "the pool is new, and has not settled its replicas"
	}
	var served int32
	for _, machine := range p.Machines {
		if machine.Deleting {
			continue
		}
		// One that was provisioned takes no other host, even if it has lost its own.
		if _, held := p.hostOf(machine.Name); !held && !machine.Provisioned {
			return demand
		}
		served++
	}
	if served < plan.Replicas {
		return demand
	}
	return ""
}

// followPrejoin decides on a temporary Machine that exists.
func (p Pool) followPrejoin(plan Plan, prejoin Prejoin, now time.Time) PrejoinStep {
	machine := prejoin.Machine
	step := PrejoinStep{Host: machine.Host, Message: joining(machine.Host, prejoin)}
	end := func(action PrejoinAction, why string) PrejoinStep {
		return PrejoinStep{Action: action, Host: machine.Host, Message: fmt.Sprintf("Gave up joining host %s ahead of demand, because %s.", machine.Host, why)}
	}
	i := slices.IndexFunc(p.Hosts, func(host fleet.Host) bool { return host.Name == machine.Host })
	switch {
	case machine.Deleting:
		step.Message = fmt.Sprintf("Pre-join waits for Machine %s to let go of host %s.", prejoin.MachineName, machine.Host)
		return step
	case machine.Done:
		step.Action, step.Message = PrejoinFinish, fmt.Sprintf("Host %s has joined, and goes to sleep until it is needed.", machine.Host)
		return step
	case i < 0 || !p.Need.Selects(p.Hosts[i]) || !Serves(p.Hosts[i], now):
		return end(PrejoinYield, "it has left the pool")
	}

	host := p.Hosts[i]
	claim := host.Claim()
	if claim != nil && claim.MachineName == prejoin.MachineName {
		switch claim.Stage {
		case infrav1.ClaimPending:
			// A join that has begun is seen through, under the host's own time limits:
			// whoever wants the host next would have to reset it and start again.
		case infrav1.ClaimReturning, infrav1.ClaimReturned:
			return end(PrejoinYield, "its claim is ending")
		case infrav1.ClaimProvisioned:
			if step.Again = claim.Since.Add(prejoinTimeout); !now.Before(step.Again) {
				return end(PrejoinFail, "Cluster API did not find its Node")
			}
		}
		return step
	}

	obstacle, held := fleet.Obstacle(host, p.Need, now), p.holdsPrejoin(plan, prejoin)
	switch {
	case claim != nil:
		return end(PrejoinYield, "Machine "+claim.MachineName+" has taken it")
	case lastFailure(host).After(machine.Created):
		return end(PrejoinFail, "it failed with "+host.Record.Spec.Failure.Reason+"; its Ready condition says more, and it is tried again after its rest")
	case !unjoined(host):
		return end(PrejoinYield, "it is in a cluster by now")
	// The host's status may show the claim before its record does.
	case obstacle != "" && obstacle != infrav1.ClaimedReason:
		return end(PrejoinYield, "it cannot be claimed ("+obstacle+")")
	case p.Limits.againstPrejoin(host) != "":
		return end(PrejoinYield, strings.TrimSuffix(p.Limits.againstPrejoin(host), "."))
	case held != "":
		return end(PrejoinYield, held)
	case machine.Outdated:
		return end(PrejoinYield, "the target's template has changed")
	case now.Sub(machine.Created) >= prejoinTimeout:
		return end(PrejoinFail, "its Machine did not get to claim it; a new one will try")
	}
	step.Action, step.Again = PrejoinSupply, machine.Created.Add(prejoinGrace)
	if step.Overdue = !now.Before(step.Again); step.Overdue {
		step.Again = machine.Created.Add(prejoinTimeout)
	}
	return step
}
