package doctor

import (
	"slices"
)

// check looks for one kind of fault. Scripts depend on its name.
type check struct {
	name string
	run  func(*snapshot) []finding
}

var (
	// installationChecks work in any cluster.
	installationChecks = []check{
		{"kubernetes", checkKubernetes},
		{"cluster-api", checkClusterAPI},
		{"contract", checkContract},
		{"manager", checkManager},
		{"objects", checkObjects},
	}
	// siteChecks need the hosts, pools and clusters.
	siteChecks = []check{
		{"cluster", checkClusters},
		{"cluster-version", checkWorkloadKubernetes},
		{"kubeconfig", checkKubeconfigs},
		{"kubeconfig-rights", checkKubeconfigRights},
		{"manager-network", checkManagerNetwork},
		{"relay", checkRelays},
		{"credentials", both(checkCredentials, checkJobSecrets)},
		{"host", both(checkHosts, checkTalosHosts)},
		{"host-pool", checkHostsHavePools},
		{"pool-hosts", checkPoolsHaveHosts},
		{"pool-size", checkPoolSizes},
		{"power-pool", checkPowerPools},
		{"power-limit", checkPowerLimits},
		{"machine", checkMachines},
		{"pending-pods", checkPendingPods},
		{"pod-sizes", checkPodSizes},
		{"rollout", checkRollouts},
		{"health-check", checkHealthChecks},
		{"autoscaler", checkAutoscalers},
		{"autoscaler-flags", checkAutoscalerFlags},
		{"autoscaler-rights", checkAutoscalerRights},
		{"scale-from-zero", checkScaleFromZero},
		{"storage", checkStorage},
		{"manager-placement", checkManagerPlacement},
		{"autoscaler-placement", checkAutoscalerPlacement},
		{"dns-placement", checkDNSPlacement},
	}
)

func both(first, second func(*snapshot) []finding) func(*snapshot) []finding {
	return func(s *snapshot) []finding { return append(first(s), second(s)...) }
}

// examine runs every check.
func examine(s *snapshot) report {
	r := report{Namespace: s.namespace, Findings: []finding{}, blind: s.siteErr != nil}
	for _, c := range installationChecks {
		r.add(c.name, c.run(s))
	}
	for _, c := range siteChecks {
		if r.blind {
			r.Checks = append(r.Checks, outcome{Name: c.name, Result: unchecked})
		} else {
			r.add(c.name, c.run(s))
		}
	}
	slices.SortStableFunc(r.Findings, func(a, b finding) int { return b.Severity.rank() - a.Severity.rank() })
	return r
}

func checkObjects(s *snapshot) []finding {
	switch {
	case s.siteErr != nil:
		return []finding{object{Kind: "PowerHost", Namespace: s.namespace}.unread("The hosts, pools and clusters", s.siteErr)}
	case len(s.Hosts) == 0:
		where := "in any namespace"
		if s.namespace != "" {
			where = "in namespace " + s.namespace
		}
		return []finding{object{Kind: "PowerHost", Namespace: s.namespace}.warning("There is no PowerHost %s, so nothing is switched.", where).
			fix("Name their namespace with --namespace, or print the objects for this cluster's Nodes and apply them.").run("kubectl powerhost adopt")}
	}
	return nil
}
