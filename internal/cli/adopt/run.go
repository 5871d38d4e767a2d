package adopt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/manifest"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
)

func run(ctx context.Context, env *plugin.Env, o options, format plugin.Format) error {
	reader, err := env.Client()
	if err != nil {
		return err
	}
	namespace, explicit, err := env.Namespace()
	if err != nil {
		return err
	}
	// The context's namespace is where someone works, which is no place for a credential that can delete Nodes.
	if !explicit {
		namespace = ""
	}
	s, err := readSite(ctx, reader, namespace, o)
	if err != nil {
		return err
	}
	p := &plan{site: s, options: o}
	if o.ssh != nil {
		if p.login, err = readLogin(ctx, reader, s, *o.ssh); err != nil {
			return err
		}
	}
	if err := p.readInventory(ctx, env, reader); err != nil {
		return err
	}
	if err := p.checkRefresh(); err != nil {
		return err
	}
	candidates, err := p.choose()
	if err != nil {
		return err
	}
	if err := p.inspectAll(ctx, env, candidates); err != nil {
		return err
	}
	if err := p.editHosts(ctx); err != nil {
		return err
	}
	p.enrol(candidates)
	if err := p.reviewTalos(ctx, reader); err != nil {
		return err
	}
	p.reviewMetrics(reader.RESTMapper())

	say := func(lines []string) {
		for _, line := range lines {
			fmt.Fprintln(env.ErrOut, plugin.Line(line))
		}
	}
	say(p.reasons())
	if err := p.sufficient(); err != nil {
		return err
	}
	documents := p.documents()
	if err := preferLive(ctx, reader, documents, p.notef); err != nil {
		return err
	}
	if err := p.applyEdits(documents); err != nil {
		return err
	}
	if err := manifest.Print(env.Out, format, slices.Values(documents)); err != nil {
		return err
	}
	say(p.summary())
	return nil
}

// reviewMetrics says what scaling Policy lacks in a cluster that cannot tell what its pods use.
func (p *plan) reviewMetrics(mapper meta.RESTMapper) {
	if p.scaling != string(infrav1.ScalingPolicy) {
		return
	}
	// The check pod-sizes of doctor tells of an error.
	if served, err := plugin.ServesMetrics(mapper); err == nil && !served {
		p.notef("%s Install metrics-server, or give every pod a request.", plugin.WithoutMetrics)
	}
}

// sufficient returns an error if the output would not be what was asked for.
func (p *plan) sufficient() error {
	for _, name := range p.names {
		if _, left := p.leftOut[name]; left {
			return fmt.Errorf("the Node %s cannot be adopted, so nothing was printed", name)
		}
	}
	if len(p.added)+len(p.hosts) == 0 {
		return errors.New("there is no Node to adopt, so nothing was printed")
	}
	return nil
}

// reasons says which Nodes are left out, and why.
func (p *plan) reasons() []string {
	var lines []string
	for name, why := range p.leftOut {
		lines = append(lines, plugin.Line(fmt.Sprintf("Left out %s: %s", name, why)))
	}
	slices.Sort(lines)
	return lines
}

func (p *plan) summary() []string {
	var lines []string
	for _, c := range p.added {
		lines = append(lines, fmt.Sprintf("Host %s, in pool %s: %s", c.node.Name, c.poolName, strings.Join(c.remarks, " ")))
	}
	changed := 0
	for _, host := range p.hosts {
		if changes := describeChanges(host.PowerHost, p.current(host.PowerHost)); len(changes) > 0 {
			changed, lines = changed+1, append(lines, fmt.Sprintf("Host %s changes: %s.", host.Name, strings.Join(changes, "; ")))
		} else if p.refresh && slices.Contains(p.names, host.NodeName()) {
			lines = append(lines, fmt.Sprintf("Host %s is up to date.", host.Name))
		}
	}
	counts := plugin.Count(len(p.added), "host") + " new"
	if changed > 0 {
		counts += fmt.Sprintf(", %d changed", changed)
	}
	lines = append(lines, fmt.Sprintf("Cluster %s in namespace %s: %s, %d as before, %d left out.", p.site.cluster, p.namespace, counts, len(p.hosts)-changed, len(p.leftOut)))
	return append(lines, p.notes...)
}
