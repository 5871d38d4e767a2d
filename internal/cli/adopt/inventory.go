package adopt

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/inventory"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

func (p *plan) readInventory(ctx context.Context, env *plugin.Env, reader client.Reader) (err error) {
	if p.inventory == "" {
		return nil
	}
	if p.rows, p.notes, err = inventory.ReadRows(p.inventory, env.In, p.bmcSecret, p.nodeFinder()); err != nil {
		return err
	}
	for _, name := range p.names {
		if p.rows[name] == nil {
			return fmt.Errorf("%s has no row for Node %s", p.inventory, name)
		}
	}
	for _, row := range p.rows {
		if hasBMC(row.Spec.Power) {
			if apierrors.IsNotFound(reader.Get(ctx, client.ObjectKey{Namespace: p.namespace, Name: p.bmcSecret}, &corev1.Secret{})) {
				p.notef("No host is put to sleep before its BMC can be logged in to. Run after applying: "+
					"kubectl -n %s create secret generic %s --from-literal=username=USER --from-file=password=FILE", p.namespace, p.bmcSecret)
			}
			break
		}
	}
	return nil
}

// nodeFinder also takes a name with a domain for one without, and the other way round, unless that leaves a choice.
func (s *site) nodeFinder() func(string) string {
	names, byFirstPart := sets.New[string](), map[string][]string{}
	for i := range s.nodes {
		names.Insert(s.nodes[i].Name)
	}
	for _, host := range s.hosts {
		names.Insert(host.NodeName())
	}
	for name := range names {
		first, _, _ := strings.Cut(name, ".")
		byFirstPart[first] = append(byFirstPart[first], name)
	}
	return func(name string) string {
		name = strings.ToLower(name)
		first, _, _ := strings.Cut(name, ".")
		switch alike := byFirstPart[first]; {
		case names.Has(name):
			return name
		case len(alike) == 1 && (alike[0] == first || name == first):
			return alike[0]
		}
		return ""
	}
}

func (c *candidate) readRow(row *infrav1.PowerHost) {
	c.row = *row
	switch power := row.Spec.Power; {
	case power.WakeOnLAN != nil:
		c.mac, _ = power.WakeOnLAN.MAC()
		c.remarkf("%s, from the inventory. Wake-on-LAN was not checked.", c.mac)
	case !c.hasBMC():
		c.readAnnotations()
	}
	if c.hasBMC() {
		c.remarkf("Its BMC is from the inventory. Try it with kubectl powerhost test before you rely on it.")
	}
}

// contradicts says that a row is of another machine than the Node of its name, so that its BMC would switch that.
func contradicts(row *infrav1.PowerHost, n *corev1.Node) string {
	listed, err := netip.ParseAddr(row.Spec.Address)
	if err != nil {
		return ""
	}
	var reported []string
	for _, address := range n.Status.Addresses {
		if own, err := netip.ParseAddr(address.Address); err == nil && own.Unmap().Is4() == listed.Is4() {
			reported = append(reported, own.Unmap().String())
		}
	}
	if len(reported) == 0 || slices.Contains(reported, listed.String()) {
		return ""
	}
	return fmt.Sprintf("the inventory gives it the address %s, and it has %s, so the row may be of another machine. Correct that cell, or empty it.", listed, reported[0])
}

// applyRow sets what a row has, but for the pool. A BMC keeps its login and its other settings.
func applyRow(host, row *infrav1.PowerHost) {
	for key, value := range row.Labels {
		if key != poolLabel {
			host.Labels = labels.Merge(host.Labels, labels.Set{key: value})
		}
	}
	watts, listed := &host.Spec.Watts, row.Spec.Watts
	watts.Idle, watts.Asleep, watts.Peak = cmp.Or(listed.Idle, watts.Idle), cmp.Or(listed.Asleep, watts.Asleep), cmp.Or(listed.Peak, watts.Peak)

	power, given := &host.Spec.Power, row.Spec.Power.DeepCopy()
	if wake := given.WakeOnLAN; wake != nil {
		power.WakeOnLAN = cmp.Or(power.WakeOnLAN, wake)
		if mac, err := power.WakeOnLAN.MAC(); err != nil || mac.String() != wake.MACAddress {
			power.WakeOnLAN.MACAddress = wake.MACAddress
		}
	}
	switch {
	case given.Redfish != nil:
		if !fleet.SameBMC(power.IPMI, given.Redfish) {
			power.IPMI = nil
		}
		power.Redfish = cmp.Or(power.Redfish, given.Redfish)
		power.Redfish.Address = given.Redfish.Address
		if tls := given.Redfish.TLS; tls.Fingerprint != "" {
			tls.Profile = power.Redfish.TLS.Profile
			power.Redfish.TLS = tls
		}
	case given.IPMI != nil && !fleet.SameBMC(given.IPMI, power.Redfish):
		power.IPMI, power.Redfish = cmp.Or(power.IPMI, given.IPMI), nil
		power.IPMI.Address = given.IPMI.Address
	}
}

// followRow is for a host that exists.
func (p *plan) followRow(host survey.Host, row *infrav1.PowerHost) {
	name := host.NodeName()
	// A host that sleeps may have no Node.
	known := cmp.Or(p.nodeNamed(name), &corev1.Node{Status: corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Address: host.Spec.Address}}}})
	if why := contradicts(row, known); why != "" {
		p.leftOut[name] = why
		return
	}
	edited := p.edit(host.PowerHost)
	applyRow(edited, row)
	if host.Pool != nil {
		if need, known := host.Pool.Need(); known && need.Selects(host.Host) && !need.Selects(fleet.Host{PowerHost: edited, Record: host.Record}) {
			edited.Labels = host.Labels
			p.notef("Host %s keeps its labels, since those of its row would take it out of pool %s.", host.Name, host.Pool.GetName())
		}
	}
	if pool := row.Labels[poolLabel]; pool != "" && pool != host.Labels[poolLabel] {
		p.notef("Host %s stays in its pool. To move it: kubectl -n %s label --overwrite powerhost %[1]s %[3]s=%s", host.Name, p.namespace, poolLabel, pool)
	}
}
