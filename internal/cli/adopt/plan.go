package adopt

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/cluster-api/util"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/healthcheck"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/talos"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

// poolLabel is the label of a host that its pool selects.
const poolLabel = "pool"

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// plan is what adopt adds to a site. Only inspectAll and reviewTalos do I/O.
type plan struct {
	*site
	options
	// login is nil without SSH.
	login *login

	// rows are those of the inventory by their Nodes, or nil.
	rows  map[string]*infrav1.PowerHost
	added []*candidate
	// edited has the hosts that exist as they are to be, by their names.
	edited map[string]*infrav1.PowerHost
	// newPools has the value of poolLabel that each selects, by the pool's name.
	newPools map[string]string
	// leftOut has the reason for each Node.
	leftOut map[string]string
	notes   []string
}

func (p *plan) notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(p.notes, note) {
		p.notes = append(p.notes, note)
	}
}

// enrol makes hosts of the candidates whose cards are known, and finds each a pool.
func (p *plan) enrol(candidates []*candidate) {
	p.newPools = map[string]string{}
	for _, c := range candidates {
		if why := cmp.Or(c.failure, p.twin(c, candidates)); why != "" {
			p.leftOut[c.node.Name] = why
			continue
		}
		c.pool = p.poolValue(c)
		c.poolName = p.poolFor(p.hostObject(c))
		p.added = append(p.added, c)
		p.remarkOn(c)
	}
	for _, host := range p.hosts {
		p.review(host)
	}
	p.reviewPools()
	p.reviewHealthChecks()
	if p.foreignNamespace {
		p.notef("Warning: namespace %s exists, and the output labels it. Whoever can read its Secrets can then drain and delete Nodes, "+
			"and kubectl delete -f deletes it with all that it holds.", p.namespace)
	}
	if p.login != nil && slices.ContainsFunc(p.added, func(c *candidate) bool { return c.hostKey == "" && !talos.Runs(c.node) }) {
		p.notef("The SSH login was not tried on every new host. The provider tries it without running a command, and learns the host key; " +
			"kubectl powerhost doctor then reports a refusal.")
	}
	if p.login != nil && p.login.note != "" {
		p.notef("%s", p.login.note)
	}
}

// twin leaves out both of two new Nodes with one MAC address, since either may be the wrong one.
func (p *plan) twin(c *candidate, candidates []*candidate) string {
	if c.mac == nil {
		return ""
	}
	const same = "%s has the same MAC address, %s, so a packet could wake the wrong host. Correct one of them."
	for _, other := range candidates {
		if other != c && slices.Equal(other.mac, c.mac) {
			return fmt.Sprintf(same, "Node "+other.node.Name, c.mac)
		}
	}
	for _, host := range p.all.Hosts {
		if wake := host.Spec.Power.WakeOnLAN; wake != nil {
			if mac, err := wake.MAC(); err == nil && slices.Equal(mac, c.mac) {
				return fmt.Sprintf(same, "PowerHost "+host.Name, c.mac)
			}
		}
	}
	return ""
}

func (p *plan) poolValue(c *candidate) string {
	n := c.node
	installed, offered := p.shapesOf(n)
	own := installed.String()
	if value := c.row.Labels[poolLabel]; value != "" {
		return value
	}
	if p.poolBy != "" {
		value, found := n.Labels[p.poolBy]
		if !found {
			c.remarkf("It has no label %s, so its hardware names its pool.", p.poolBy)
			return own
		}
		// A label such as node-role.kubernetes.io/gpu has no value.
		return cmp.Or(value, path.Base(p.poolBy))
	}

	// Hosts of one kind stay together, whatever their pool is called and wherever rounding would cut.
	pools, mixed := sets.New[string](), sets.New[string]()
	for _, host := range p.hosts {
		if host.Node() == nil || host.Pool == nil {
			continue
		}
		switch known := p.offeredBy(host); {
		case offered.resembles(known):
			pools.Insert(host.Labels[poolLabel])
		// Such a pool would not offer this host's devices from zero.
		case len(offered.devices) > 0 && !maps.Equal(offered.devices, known.devices):
			mixed.Insert(host.Labels[poolLabel])
		}
	}
	for _, other := range p.added {
		if _, theirs := p.shapesOf(other.node); offered.resembles(theirs) {
			pools.Insert(other.pool)
		}
	}
	if pools = pools.Difference(mixed).Delete(""); pools.Len() == 1 {
		return sets.List(pools)[0]
	}
	return own
}

// poolFor returns the name of the pool that selects a host, and plans one if there is none.
func (p *plan) poolFor(host *infrav1.PowerHost) string {
	for _, pool := range p.all.Pools {
		if need, known := pool.Need(); known && need.Selects(fleet.Host{PowerHost: host}) {
			return pool.GetName()
		}
	}
	value := host.Labels[poolLabel]
	name := p.site.cluster + "-" + inName(value)
	if len(name) > validation.DNS1123LabelMaxLength || p.taken(name, value) {
		name = withHash(name, p.site.cluster+"/"+value)
	}
	p.newPools[name] = value
	return name
}

func inName(text string) string {
	return strings.Trim(notInName.ReplaceAllString(strings.ToLower(text), "-"), "-")
}

// withHash ends a name with a hash of what sets it apart, within the length of a label.
func withHash(name, of string) string {
	sum := sha256.Sum256([]byte(of))
	return fmt.Sprintf("%s-%x", strings.TrimRight(name[:min(len(name), validation.DNS1123LabelMaxLength-7)], "-"), sum[:3])
}

// taken reports whether a name is that of a pool, or part of one, for other hosts.
func (p *plan) taken(name, value string) bool {
	return cmp.Or(p.newPools[name], value) != value ||
		slices.ContainsFunc(p.all.Pools, func(pool *survey.Pool) bool {
			// One that has lost its template is made whole.
			return pool.GetName() == name && (pool.Template != nil || pool.ClusterName != p.site.cluster)
		}) ||
		slices.ContainsFunc(p.templates, func(template infrav1.PowerMachineTemplate) bool {
			selector, err := fleet.Selector(template.Spec.Template.Spec)
			return template.Name == name && (err != nil || !selector.Matches(labels.Set{poolLabel: value}))
		})
}

func (p *plan) remarkOn(c *candidate) {
	n := c.node
	if held := p.storage[n.Name]; len(held) > 0 {
		c.remarkf("It holds %s, so its Node is kept while it sleeps.", plugin.Some(held, 1))
	}
	if n.Spec.Unschedulable {
		c.remarkf("It is cordoned, and is left as it is until you uncordon it.")
	}
	if talos.Runs(n) && !c.hasBMC() {
		c.remarkf("It runs Talos, so a job with talosctl shuts it down.")
	}
	if n.Labels[cbaManaged] == "true" {
		p.notef("Warning: stop cluster-bare-autoscaler before you apply this, or both will switch the same hosts.")
	}
	i := slices.IndexFunc(p.pools, func(pool *survey.Pool) bool { return pool.GetName() == c.poolName })
	if i >= 0 && p.pools[i].PowerPool != nil && p.pools[i].PowerPool.Spec.Scaling != infrav1.ScalingAllHosts {
		p.notef("Pool %s keeps its size, and leaves its new hosts running until it needs them. To give them Machines, run after applying: "+
			"kubectl -n %s annotate powerpool %s %s-", c.poolName, p.namespace, p.pools[i].PowerPool.Name, infrav1.AdoptedAnnotation)
	}
}

// review finishes the adoption of a host whose pool was never created, and says what has changed around it.
func (p *plan) review(host survey.Host) {
	n := p.nodeNamed(host.NodeName())
	switch {
	case host.Pool != nil:
	// A new pool has a Machine, which would wake a host whose pool someone has deleted.
	case host.Labels[poolLabel] != "" && n != nil && util.IsNodeReady(n):
		p.poolFor(host.PowerHost)
	default:
		p.notef("Host %s is in no pool. It gets one when it is awake and has the label %q.", host.Name, poolLabel)
	}
	if held := p.storage[host.NodeName()]; len(held) > 0 && host.Spec.NodePolicy != infrav1.NodePolicyKeep {
		p.notef("Warning: host %s has come to hold %s, out of reach while it sleeps. To keep it awake, set its mode to AlwaysOn.", host.Name, plugin.Some(held, 1))
	}
}

// reviewHealthChecks warns of those that exist and have no limit, since they are printed as they are.
func (p *plan) reviewHealthChecks() {
	for _, pool := range p.pools {
		for _, check := range p.checksOf(pool) {
			if healthcheck.ReplacesAll(check, cmp.Or(int(pool.Replicas), len(pool.Hosts), 1)) {
				p.notef("Warning: in a fault that all Nodes share, MachineHealthCheck %s replaces every Machine. Limit it, and run adopt again: "+
					"kubectl -n %s patch machinehealthcheck %[1]s --type merge -p '%[3]s'", check.Name, p.namespace, healthcheck.LimitPatch)
			}
		}
	}
}

// reviewPools says where --scaling is not applied, since a pool that exists is never changed.
func (p *plan) reviewPools() {
	if p.scaling == "" {
		return
	}
	for _, pool := range p.pools {
		if own := pool.PowerPool; own != nil && string(cmp.Or(own.Spec.Scaling, infrav1.ScalingManual)) != p.scaling {
			p.notef(`Pool %s keeps its own scaling. To change it: kubectl -n %s patch powerpool %s --type merge -p '{"spec":{"scaling":"%s"}}'`,
				pool.GetName(), p.namespace, own.Name, p.scaling)
		}
	}
	if p.scaling == string(infrav1.ScalingAutoscaler) && len(p.newPools) > 0 {
		p.notef("To scale %s, cluster-autoscaler must run with --cloud-provider=clusterapi: see cluster-autoscaler.yaml of the release.",
			plugin.Count(len(p.newPools), "new pool"))
	}
}
