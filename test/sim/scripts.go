package sim

import (
	"strings"
	"time"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join/wire"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/ssh/kubeletcert"
)

const credentialsPath = "/etc/kubernetes/kubelet.conf"

// run is a join or a reset. It belongs to a boot, and to no connection.
type run struct {
	bootID string
	reply  wire.Reply
}

func (r *run) running() bool { return r.reply.State == string(join.Running) }

func failed(cause wire.Cause, output string) wire.Reply {
	return wire.Reply{State: string(join.Failed), Cause: cause, Index: 1, Status: 1, Output: output}
}

// The methods in this file need h.mu to be held.

// imitate answers a script of the manager by its first line.
func (h *Host) imitate(script string, root bool) result {
	if !root {
		return failure(1, "sh: Permission denied")
	}
	if script == kubeletcert.Script {
		return result{stdout: h.certificate()}
	}
	header, ok := wire.ParseHeader(script)
	// sh runs nothing of a script that was cut short.
	if !ok || !strings.HasSuffix(script, wire.Trailer) {
		return failure(2, "sh: only the manager's scripts are simulated")
	}
	if header.Verb == wire.Inspect {
		reply := wire.Reply{BootID: h.bootID, State: wire.Vacant}
		if h.hasCredentials() {
			reply.State = wire.Member
		}
		return result{stdout: h.certificate() + reply.String()}
	}

	if header.Verb == wire.Start && h.membership.runs[header.ID] == nil {
		h.startRun(header)
	}
	reply := wire.Reply{State: wire.Unseen}
	if r := h.membership.runs[header.ID]; r != nil {
		if r.running() && r.bootID != h.bootID {
			r.reply = failed(wire.Rebooted, "")
		}
		reply = r.reply
	}
	reply.BootID, reply.Address = h.bootID, h.address
	return result{stdout: reply.String()}
}

func (h *Host) startRun(header wire.Header) {
	isReset := header.Kind == string(join.Reset)
	r := &run{bootID: h.bootID, reply: wire.Reply{State: string(join.Running)}}
	for _, other := range h.membership.runs {
		switch {
		case !other.running() || other.bootID != h.bootID:
		case isReset:
			other.reply = failed(wire.Ended, "")
		default:
			r.reply = failed(wire.Busy, "")
		}
	}
	h.membership.runs[header.ID] = r

	ours := h.membership.owner == header.Owner && !h.faults.ForeignMembership
	switch {
	case !r.running():
	case isReset && ours:
		h.stats.Resets++
		h.finishLater(r, 0, h.options.OnReset, h.finishReset)
	case h.hasCredentials():
		r.reply = wire.Reply{State: string(join.Refused), Cause: wire.HasCredentials, Path: credentialsPath}
	case isReset:
		r.reply = wire.Reply{State: string(join.Succeeded)}
	default:
		h.stats.Joins++
		if h.options.OnJoin != nil {
			h.options.OnJoin()
		}
		h.membership.owner = header.Owner
		h.finishLater(r, h.options.JoinTime, nil, h.finishJoin)
	}
}

// finishLater calls hook without the lock, so that it can use the host.
func (h *Host) finishLater(r *run, delay time.Duration, hook func(), finish func() wire.Reply) {
	h.workers.Go(func() {
		select {
		case <-h.closing:
			return
		case <-time.After(delay):
		}
		if hook != nil {
			hook()
		}
		h.duringBoot(r.bootID, func() result {
			if r.running() {
				r.reply = finish()
			}
			return result{}
		})
	})
}

func (h *Host) finishJoin() wire.Reply {
	if h.faults.FailJoin {
		return failed(wire.RunCmd, "simulated failure of the join\n")
	}
	h.join()
	return wire.Reply{State: string(join.Succeeded)}
}

func (h *Host) finishReset() wire.Reply {
	if h.faults.FailReset {
		return failed(wire.ResetCommand, "simulated failure of the reset\n")
	}
	h.membership.joined, h.membership.owner = false, ""
	h.syncKubelet()
	return wire.Reply{State: string(join.Succeeded)}
}
