package adopt

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	gossh "golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/cluster-api/util"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/talos"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/ssh"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

// checkRefresh takes the name of a host for that of its Node, and refuses one that cannot be looked at.
func (p *plan) checkRefresh() error {
	if !p.refresh {
		return nil
	}
	for i, name := range p.names {
		if j := slices.IndexFunc(p.hosts, func(host survey.Host) bool { return host.Name == name }); j >= 0 {
			p.names[i] = p.hosts[j].NodeName()
		}
		switch n := p.nodeNamed(p.names[i]); {
		case p.hostOf(p.names[i]) == nil:
			return fmt.Errorf("%s is no adopted host of Cluster %s, so there is nothing to refresh; to adopt it, leave out --refresh", name, p.site.cluster)
		case n == nil || !util.IsNodeReady(n) || !addressOf(n).IsValid():
			return fmt.Errorf("host %s has no Node that is Ready, so it cannot be looked at; run kubectl powerhost wake %[1]s, and start it by hand if that no longer works", name)
		}
	}
	return nil
}

// refreshHost follows all but the card, which has been inspected.
func (p *plan) refreshHost(ctx context.Context, host survey.Host, n *corev1.Node) error {
	edited := p.edit(host.PowerHost)
	power := &edited.Spec.Power
	// A DNS name follows by itself.
	if old, err := netip.ParseAddr(edited.Spec.Address); err == nil && !slices.ContainsFunc(n.Status.Addresses, func(a corev1.NodeAddress) bool { return a.Address == old.String() }) {
		if edited.Spec.Address = addressOf(n).String(); power.WakeOnLAN != nil && power.WakeOnLAN.BroadcastAddress != "" {
			p.notef("Warning: host %s has a new address, and keeps the broadcastAddress %s. Check that it is still on that network.", host.Name, power.WakeOnLAN.BroadcastAddress)
		}
	}
	switch c := (&candidate{node: n}); {
	case talos.Runs(n) && power.Job == nil:
		power.SSH, power.NodePod = nil, nil
		p.giveSleepMethod(power, c)
	case !talos.Runs(n) && talos.UsesJob(*power):
		power.Job = nil
		p.giveSleepMethod(power, c)
	}
	p.reviewShape(host, n)
	if power.SSH == nil || (power.SSH.HostKey == "" && host.LearnedHostKey() == "") {
		return nil
	}
	return p.refreshHostKey(ctx, host, n)
}

// refreshHostKey only shakes hands, which runs no forced command.
func (p *plan) refreshHostKey(ctx context.Context, host survey.Host, n *corev1.Node) error {
	known, err := readKnownHosts(p.knownHosts)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, min(p.timeout, loginTime))
	defer cancel()
	spec := &p.edit(host.PowerHost).Spec
	config := ssh.Config{Address: spec.Address, Port: spec.Power.SSH.TCPPort(), PinnedHostKey: spec.Power.SSH.HostKey, LearnedHostKey: host.LearnedHostKey()}
	_, same, err := ssh.New(config).HostKey(ctx)
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), ". ")
		p.notef("Warning: the host key of %s was not checked: %s. If it has changed, kubectl powerhost status shows the new one.", host.Name, cause)
	}
	if err != nil || same {
		return nil
	}
	config.PinnedHostKey, config.LearnedHostKey = known.keysOf(spec.Address, n.Name, config.Port), ""
	switch key, trusted, err := ssh.New(config).HostKey(ctx); {
	case err != nil:
		return err
	case !trusted || known.revokes(key):
		p.leftOut[n.Name] = fmt.Sprintf("its new host key %s is not the one in %s, or is revoked there. If you expect the change, correct that file.", gossh.FingerprintSHA256(key), known.file)
	default:
		if spec.Power.SSH.HostKey = strings.TrimSpace(string(gossh.MarshalAuthorizedKey(key))); config.PinnedHostKey == "" {
			p.notef("The new host key of %s is pinned as it was seen. To check it, run there: ssh-keygen -l -f /etc/ssh/ssh_host_ed25519_key.pub", host.Name)
		}
	}
	return nil
}

// reviewShape says that a host's hardware has come to differ from that of all others in its pool.
func (p *plan) reviewShape(host survey.Host, n *corev1.Node) {
	installed, offered := p.shapesOf(n)
	others := slices.DeleteFunc(slices.Clone(p.hosts), func(other survey.Host) bool {
		return other.Name == host.Name || other.Pool == nil || other.Pool != host.Pool || other.Node() == nil
	})
	if len(others) > 0 && !slices.ContainsFunc(others, func(other survey.Host) bool { return offered.resembles(p.offeredBy(other)) }) {
		p.notef("Host %s is unlike the others of pool %s, which matters only under cluster-autoscaler. To give it a pool of its own, run this and then adopt: "+
			"kubectl -n %s label --overwrite powerhost %[1]s %[4]s=%s", host.Name, host.Pool.GetName(), p.namespace, poolLabel, installed)
	}
}
