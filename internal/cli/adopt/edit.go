package adopt

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	gossh "golang.org/x/crypto/ssh"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/manifest"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

// current returns a host as it is to be.
func (p *plan) current(host *infrav1.PowerHost) *infrav1.PowerHost {
	return cmp.Or(p.edited[host.Name], host)
}

// edit returns the same, to be changed.
func (p *plan) edit(host *infrav1.PowerHost) *infrav1.PowerHost {
	if p.edited == nil {
		p.edited = map[string]*infrav1.PowerHost{}
	}
	if p.edited[host.Name] == nil {
		p.edited[host.Name] = host.DeepCopy()
	}
	return p.edited[host.Name]
}

// editHosts changes those that exist, as far as --inventory and --refresh ask for that.
func (p *plan) editHosts(ctx context.Context) error {
	for _, host := range p.hosts {
		name := host.NodeName()
		n, named := p.nodeNamed(name), slices.Contains(p.names, name)
		if row := p.rows[name]; row != nil && (named || (len(p.names) == 0 && (p.selector.Empty() || (n != nil && p.asksFor(n))))) {
			p.followRow(host, row)
		}
		if p.refresh && named {
			if err := p.refreshHost(ctx, host, n); err != nil {
				return err
			}
		}
	}
	return nil
}

// applyEdits patches the hosts that are about to be printed, which keeps the fields that this version does not know.
func (p *plan) applyEdits(documents []manifest.Document) error {
	for _, document := range documents {
		live, exists := document.Object.(*unstructured.Unstructured)
		if !exists || live.GetKind() != "PowerHost" || p.edited[live.GetName()] == nil {
			continue
		}
		before := p.hosts[slices.IndexFunc(p.hosts, func(host survey.Host) bool { return host.Name == live.GetName() })]
		patch, err := client.MergeFrom(before.PowerHost).Data(p.edited[live.GetName()])
		if err != nil {
			return err
		}
		text, err := live.MarshalJSON()
		if err == nil {
			text, err = jsonpatch.MergePatch(text, patch)
		}
		if err == nil {
			err = live.UnmarshalJSON(text)
		}
		if err != nil {
			return fmt.Errorf("changing PowerHost %s: %w", before.Name, err)
		}
	}
	return nil
}

// settings are all that an edit can change.
func settings(host *infrav1.PowerHost) [][2]string {
	power, watts := host.Spec.Power, host.Spec.Watts
	amount := func(watts *resource.Quantity) string {
		if watts == nil {
			return ""
		}
		return fmt.Sprint(watts.AsApproximateFloat64())
	}
	var sleep []string
	for _, method := range []struct {
		name infrav1.PowerMethod
		has  bool
	}{{infrav1.MethodSSH, power.SSH != nil}, {infrav1.MethodNodePod, power.NodePod != nil}, {infrav1.MethodJob, power.Job != nil}} {
		if method.has {
			sleep = append(sleep, string(method.name))
		}
	}
	hostKey := ptr.Deref(power.SSH, infrav1.SSH{}).HostKey
	if key, _, _, _, err := gossh.ParseAuthorizedKey([]byte(hostKey)); err == nil {
		hostKey = gossh.FingerprintSHA256(key)
	} else if hostKey != "" {
		hostKey = "one that cannot be read"
	}
	redfish := ptr.Deref(power.Redfish, infrav1.Redfish{})
	return [][2]string{
		{"address", host.Spec.Address}, {"MAC address", ptr.Deref(power.WakeOnLAN, infrav1.WakeOnLAN{}).MACAddress}, {"pinned host key", hostKey},
		{"sleep method", strings.Join(sleep, " and ")}, {"IPMI", ptr.Deref(power.IPMI, infrav1.IPMI{}).Address}, {"Redfish", redfish.Address},
		{"fingerprint", redfish.TLS.Fingerprint}, {"rack", host.Labels["rack"]},
		{"watts", amount(watts.Idle)}, {"asleep watts", amount(watts.Asleep)}, {"peak watts", amount(watts.Peak)},
	}
}

func describeChanges(before, after *infrav1.PowerHost) (changes []string) {
	was := settings(before)
	for i, setting := range settings(after) {
		if setting != was[i] {
			changes = append(changes, fmt.Sprintf("%s from %s to %s", setting[0], cmp.Or(was[i][1], "none"), cmp.Or(setting[1], "none")))
		}
	}
	return changes
}
