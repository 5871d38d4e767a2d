package adopt

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/talos"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/hostcmd"
)

// atOnce is how many Nodes are inspected at a time.
const atOnce = 32

// inspector finds a candidate's card. Its error is a cause and a next step.
type inspector interface {
	findCard(ctx context.Context, c *candidate) (hostcmd.Card, error)
}

// inspectAll gives each candidate a MAC address or a failure, and looks for new cards in the hosts. It returns only when its pods are deleted.
func (p *plan) inspectAll(ctx context.Context, env *plugin.Env, candidates []*candidate) error {
	unknown := slices.DeleteFunc(slices.Clone(candidates), func(c *candidate) bool { return c.wakes() })
	enrolled := p.enrolledCards()
	if len(unknown)+len(enrolled) == 0 {
		return nil
	}
	var (
		by  inspector
		how string
		err error
	)
	if p.inspect == inspectSSH {
		by, err = newOverSSH(p.options, p.login.credentials)
		how = "over SSH"
	} else {
		by, err = newByPod(env, p.manager, p.options)
		how = "through pods in namespace " + p.manager.namespace
	}
	if err != nil && len(unknown) == 0 && !p.refresh {
		p.notef("The hosts' network cards were not checked: %v", err)
		return nil
	} else if err != nil {
		return err
	}
	fmt.Fprintf(env.ErrOut, "Inspecting %s %s.\n", plugin.Count(len(unknown)+len(enrolled), "Node"), how)

	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, c := range unknown {
		group.Go(func() error {
			if ctx.Err() == nil {
				card, err := by.findCard(ctx, c)
				c.judge(card, err, p.includeUnwakeable)
			}
			return ctx.Err()
		})
	}
	for _, c := range enrolled {
		group.Go(func() error {
			if ctx.Err() == nil {
				c.found, c.err = by.findCard(ctx, c.candidate)
			}
			return ctx.Err()
		})
	}
	if group.Wait() != nil {
		return errors.New("interrupted, so nothing was printed")
	}
	for _, c := range enrolled {
		p.reviewCard(c)
	}
	return nil
}

func (c *candidate) judge(card hostcmd.Card, err error, includeUnwakeable bool) {
	if err != nil {
		c.failure = fmt.Sprintf("it could not be inspected: %s.", strings.TrimSuffix(err.Error(), "."))
		return
	}
	mac, err := net.ParseMAC(card.MAC)
	if err != nil || len(mac) != 6 {
		c.failure = fmt.Sprintf("its card %s has the address %q, which is not Ethernet's.", card.Name, card.MAC)
		return
	}
	var setting string
	switch card.WakeOn {
	case hostcmd.Armed:
		setting = "Wake-on-LAN is armed."
	case hostcmd.Disarmed:
		setting = "Wake-on-LAN is not armed. The provider arms it before each sleep, with the host's ethtool."
		if talos.Runs(c.node) {
			if !includeUnwakeable {
				c.failure = fmt.Sprintf("Wake-on-LAN is not armed on its card %s, and the provider cannot arm it on Talos, so it would not wake. %s. Or pass --include-unwakeable.", card.Name, armTalos)
				return
			}
			setting = "Warning: Wake-on-LAN is not armed. " + armTalos + "."
		}
	case hostcmd.Unable:
		if !includeUnwakeable {
			c.failure = fmt.Sprintf("its card %s reports no Wake-on-LAN, so it would not wake. Enable that in the firmware, or pass --include-unwakeable.", card.Name)
			return
		}
		setting = "Warning: it reports no Wake-on-LAN."
	default:
		setting = fmt.Sprintf("Warning: Wake-on-LAN could not be read (%s). Try it with kubectl powerhost test before you rely on it.", card.Why)
	}
	c.mac = mac
	c.remarks = slices.Insert(c.remarks, 0, fmt.Sprintf("%s, on %s. %s", mac, card.Name, setting))
}
