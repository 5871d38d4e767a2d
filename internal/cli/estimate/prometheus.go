package estimate

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/load"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/replay"
)

const (
	// A step is a minute, unless that would give fewer or more steps than these.
	fewestSteps, mostSteps = 100, 30 * 24 * 60
	// stepsAtOnce is far below the 11,000 that Prometheus allows, since each step looks at every pod.
	stepsAtOnce = 720
	// measuredShare of the running pods, or of the Nodes, must have a measured use. The others' would pass for none.
	measuredShare = 0.9
)

// sample is the cluster at one step.
type sample struct {
	nodes, running, measured float64
	movable, daemons         replay.Amounts
	// used is by node-exporter, which has told the CPU of so many Nodes.
	used     replay.Amounts
	exported int
}

// past is a cluster's history in Prometheus.
type past struct {
	*server
	promv1.Range
	samples []sample
	// nodes are those of the last step that has any.
	nodes                 []corev1.Node
	sizes                 map[string]replay.Amounts
	controlPlane, tainted sets.Set[string]
}

func (o *options) readPrometheus(ctx context.Context) (*history, error) {
	s, err := connect(o.prometheus, o.match)
	if err != nil {
		return nil, err
	}
	since := time.Duration(o.since)
	step := min(max(since/fewestSteps, time.Second).Truncate(time.Second), time.Minute*time.Duration(math.Ceil(since.Minutes()/mostSteps)))
	end := time.Now().Truncate(step)
	p := &past{server: s, Range: promv1.Range{Start: end.Add(-since.Truncate(step)), End: end, Step: step}, samples: make([]sample, since/step+1)}
	if err := p.readNodes(ctx); err != nil {
		return nil, err
	}
	progress := newMeter(o.ErrOut, "Reading "+s.name)
	err = p.readPods(ctx, progress)
	if progress.end(); err != nil {
		return nil, err
	}
	h := &history{start: p.Start.UTC()}
	if h.points = p.points(); !slices.ContainsFunc(h.points, func(point replay.Point) bool { return !point.Gap }) {
		return nil, fmt.Errorf("%s has kube-state-metrics, but at no time the use of nearly every pod or Node, without which they would pass for idle; "+
			"it needs container_cpu_usage_seconds_total of cAdvisor, or node_cpu_seconds_total of node-exporter", s.name)
	}
	p.addHosts(h, o, o.tiedHosts(ctx, h, p.sizes))
	if slices.ContainsFunc(p.samples, func(s sample) bool { return s.nodes != 0 && int(s.nodes) != len(p.nodes) }) {
		h.notes = append(h.notes, "Nodes have come or gone in that time. All of it is replayed on those that were there last.")
	}
	if s.warned {
		h.notes = append(h.notes, s.name+" warned that some of its answers may be incomplete.")
	}
	return h, nil
}

// each calls add with every value of a query, in as many requests as that takes.
func (p *past) each(ctx context.Context, query string, done func(share float64), add func(s *sample, series model.Metric, value float64)) error {
	for first := 0; first < len(p.samples); first += stepsAtOnce {
		last := min(first+stepsAtOnce, len(p.samples)) - 1
		matrix, err := p.ask(ctx, query, promv1.Range{Start: p.timeOf(first), End: p.timeOf(last), Step: p.Step})
		if err != nil {
			return err
		}
		for _, series := range matrix {
			for _, pair := range series.Values {
				// A comparison with NaN is false.
				if i := int(pair.Timestamp.Time().Sub(p.Start).Round(p.Step) / p.Step); i >= first && i <= last && math.Abs(float64(pair.Value)) < 1e18 {
					add(&p.samples[i], series.Metric, max(float64(pair.Value), 0))
				}
			}
		}
		done(float64(last+1) / float64(len(p.samples)))
	}
	return nil
}

func (p *past) timeOf(step int) time.Time { return p.Start.Add(time.Duration(step) * p.Step) }

func addTo(amounts *replay.Amounts, resource model.LabelValue, value float64) {
	switch resource {
	case "cpu":
		amounts.CPU += int64(math.Round(1000 * value))
	case "memory":
		amounts.Memory += int64(value)
	default:
		amounts.GPUs += int64(value)
	}
}

func (p *past) readNodes(ctx context.Context) error {
	if err := p.each(ctx, nodeCount, func(float64) {}, func(s *sample, _ model.Metric, value float64) { s.nodes = value }); err != nil {
		return err
	}
	last := len(p.samples) - 1
	for last >= 0 && p.samples[last].nodes == 0 {
		last--
	}
	if last < 0 {
		return fmt.Errorf("%s has no kube_node_status_allocatable for that time; it needs kube-state-metrics 2 or later, and --match must fit its labels", p.name)
	}
	answers := map[string]model.Matrix{}
	for _, query := range []string{allocatable, addresses, controllers, tainted, clusters, relabelled} {
		var err error
		if answers[query], err = p.ask(ctx, query, promv1.Range{Start: p.timeOf(last), End: p.timeOf(last), Step: p.Step}); err != nil {
			return err
		}
	}
	switch {
	case len(answers[clusters]) > 1:
		return fmt.Errorf("%s has several clusters; choose one, as with --match cluster=%q", p.name, answers[clusters][len(answers[clusters])-1].Metric["cluster"])
	case len(answers[relabelled]) > 0:
		return fmt.Errorf("%s has renamed the labels of kube-state-metrics to exported_pod or exported_namespace; scrape that with honor_labels: true", p.name)
	}
	p.sizes, p.controlPlane, p.tainted = map[string]replay.Amounts{}, nodesOf(answers[controllers]), nodesOf(answers[tainted])
	for _, series := range answers[allocatable] {
		size := p.sizes[string(series.Metric["node"])]
		for _, pair := range series.Values {
			addTo(&size, series.Metric["resource"], float64(pair.Value))
		}
		p.sizes[string(series.Metric["node"])] = size
	}
	for _, name := range sets.List(sets.KeySet(p.sizes)) {
		node := corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
		for _, series := range answers[addresses] {
			if address := string(series.Metric["internal_ip"]); string(series.Metric["node"]) == name && address != "" {
				node.Status.Addresses = append(node.Status.Addresses, corev1.NodeAddress{Address: address})
			}
		}
		p.nodes = append(p.nodes, node)
	}
	return nil
}

func nodesOf(matrix model.Matrix) sets.Set[string] {
	names := sets.New[string]()
	for _, series := range matrix {
		names.Insert(string(series.Metric["node"]))
	}
	return names
}

// takesPods is false for a Node whose use is all its own.
func (p *past) takesPods(node string) bool {
	return node != "" && (!p.controlPlane.Has(node) || !p.tainted.Has(node))
}

func (p *past) readPods(ctx context.Context, progress *meter) error {
	nodeOf := load.NodeFinder(p.nodes)
	queries := []struct {
		text string
		add  func(*sample, model.Metric, float64)
	}{
		{movablePods, func(s *sample, series model.Metric, value float64) { addTo(&s.movable, series["resource"], value) }},
		{daemonPods, func(s *sample, series model.Metric, value float64) { addTo(&s.daemons, series["resource"], value) }},
		{measuredPods, func(s *sample, _ model.Metric, value float64) { s.measured = value }},
		{runningPods, func(s *sample, _ model.Metric, value float64) { s.running = value }},
		{nodeCPU, func(s *sample, series model.Metric, value float64) {
			if p.takesPods(nodeOf(series)) {
				addTo(&s.used, "cpu", value)
				s.exported++
			}
		}},
		{nodeMemory, func(s *sample, series model.Metric, value float64) {
			if p.takesPods(nodeOf(series)) {
				addTo(&s.used, "memory", value)
			}
		}},
	}
	for i, query := range queries {
		if err := p.each(ctx, query.text, func(share float64) { progress.show((float64(i) + share) / float64(len(queries))) }, query.add); err != nil {
			return err
		}
	}
	return nil
}

func (p *past) points() (points []replay.Point) {
	var idle float64
	for i := range p.nodes {
		if !p.takesPods(p.nodes[i].Name) {
			idle++
		}
	}
	for i, s := range p.samples {
		point := replay.Point{At: time.Duration(i) * p.Step, Demand: s.movable}
		switch {
		case s.nodes == 0:
			point.Gap = true
		case s.measured > 0 && s.measured >= measuredShare*s.running:
		case s.exported > 0 && float64(s.exported) >= measuredShare*(s.nodes-idle):
			point.Demand.Size = placement.Size{CPU: max(s.movable.CPU, s.used.CPU-s.daemons.CPU), Memory: max(s.movable.Memory, s.used.Memory-s.daemons.Memory)}
		default:
			point.Gap = true
		}
		points = append(points, point)
	}
	return points
}

// overhead is what DaemonSets take of each Node on average, as the part of its size that the planner would fill with that.
func (p *past) overhead() placement.Size {
	var cpu, memory, steps float64
	for _, s := range p.samples {
		if s.nodes > 0 {
			cpu, memory, steps = cpu+float64(s.daemons.CPU)/s.nodes, memory+float64(s.daemons.Memory)/s.nodes, steps+1
		}
	}
	return placement.Size{CPU: int64(cpu / steps * 100 / placement.CPULimit), Memory: int64(memory / steps * 100 / placement.MemoryLimit)}
}

func (p *past) addHosts(h *history, o *options, tied map[string]Host) {
	overhead := p.overhead()
	var others []Host
	for i := range p.nodes {
		name := p.nodes[i].Name
		size := p.sizes[name]
		host := Host{Name: name, IdleWatts: o.wattsOf(size.Resources()), worker: !p.controlPlane.Has(name)}
		size.CPU, size.Memory = max(size.CPU-overhead.CPU, 1), max(size.Memory-overhead.Memory, 1)
		modelled := &replay.Host{Name: name, Amounts: size, Watts: host.IdleWatts.Value}
		switch now, stays := tied[name]; {
		case stays:
			host.Why, host.Remedy, host.worker = now.Why, now.Remedy, now.worker
		case !host.worker:
			host.Why = "It runs the control plane, which must stay on."
		default:
			h.hosts, h.Hosts = append(h.hosts, host), append(h.Hosts, modelled)
			continue
		}
		if others = append(others, host); !p.tainted.Has(name) {
			h.AlwaysOn = append(h.AlwaysOn, modelled)
		}
	}
	h.hosts = append(h.hosts, others...)
}

// tiedHosts returns the Nodes that something keeps on today, and would have all along. A Job ends, so its pod does not count.
func (o *options) tiedHosts(ctx context.Context, h *history, nodes map[string]replay.Amounts) map[string]Host {
	const unknown = "Volumes and pods that would keep a host on are not counted, because %s."
	c, err := o.readCluster(ctx)
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		h.notes = append(h.notes, fmt.Sprintf(unknown, "the cluster itself could not be read: "+cause))
		return nil
	}
	if !slices.ContainsFunc(c.Nodes, func(n corev1.Node) bool { return nodes[n.Name] != replay.Amounts{} }) {
		h.notes = append(h.notes, fmt.Sprintf(unknown, "the kubeconfig's cluster has none of these Nodes"))
		return nil
	}
	c.Pods = slices.DeleteFunc(c.Pods, func(pod corev1.Pod) bool {
		owner := metav1.GetControllerOfNoCopy(&pod)
		return owner != nil && owner.Kind == "Job"
	})
	hosts, names := o.plan(c)
	tied := map[string]Host{}
	for _, host := range hosts {
		if names.Has(host.Name) {
			tied[host.Name] = host
		}
	}
	return tied
}
