package load

import (
	"cmp"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
)

// matched is the series of each Node, or the one of the whole pool.
type matched struct {
	byNode map[string]*model.Sample
	pool   *model.Sample
}

// match finds the Nodes' series, and passes over those of other machines.
func match(vector model.Vector, nodes []corev1.Node) (matched, error) {
	if len(vector) == 1 && machineOf(vector[0].Metric) == "" {
		return matched{pool: vector[0]}, nil
	}
	known := aliases(nodes)
	found := matched{byNode: map[string]*model.Sample{}}
	var doubled []string
	for _, sample := range vector {
		machine := machineOf(sample.Metric)
		switch names := known[machine]; {
		case machine == "":
			return matched{}, faultf("The query gives several series, and not all have the label node, nodename or instance. Keep one of those, or sum the query to one value for the pool.")
		case len(names) == 0:
		case len(names) > 1:
			return matched{}, faultf("A series of the query fits each of %s, which share an address. Give it the label node, with the Node's name.", nameNodes(names))
		case found.byNode[names[0]] != nil:
			doubled = append(doubled, names[0])
		default:
			found.byNode[names[0]] = sample
		}
	}
	if len(doubled) > 0 {
		slices.Sort(doubled)
		return matched{}, faultf("The query gives several series for %s. Make them one, as with max by (instance).", nameNodes(slices.Compact(doubled)))
	}
	return found, nil
}

// NodeFinder returns what names the one Node that a series is about, or nothing.
func NodeFinder(nodes []corev1.Node) func(model.Metric) string {
	known := aliases(nodes)
	return func(series model.Metric) string {
		if names := known[machineOf(series)]; len(names) == 1 {
			return names[0]
		}
		return ""
	}
}

// machineOf returns the name or address of the machine that a series is about.
// The first label decides: beside node, instance is only where the exporter runs.
func machineOf(series model.Metric) string {
	machine := string(cmp.Or(series["node"], series["nodename"], series[model.InstanceLabel]))
	if host, _, err := net.SplitHostPort(machine); err == nil && host != "" {
		machine = host
	}
	return canonical(machine)
}

// aliases returns the Nodes that go by each name or address. A Node's name is its alone.
func aliases(nodes []corev1.Node) map[string][]string {
	known := map[string][]string{}
	for i := range nodes {
		for _, address := range nodes[i].Status.Addresses {
			if alias := canonical(address.Address); !slices.Contains(known[alias], nodes[i].Name) {
				known[alias] = append(known[alias], nodes[i].Name)
			}
		}
	}
	for i := range nodes {
		known[nodes[i].Name] = []string{nodes[i].Name}
	}
	return known
}

func canonical(host string) string {
	if address, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return address.String()
	}
	return strings.ToLower(host)
}
