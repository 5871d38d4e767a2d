package doctor

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

func checkStorage(s *snapshot) []finding {
	var findings []finding
	for _, c := range s.inhabited() {
		w := c.workload
		if err := cmp.Or(w.nodes.err, w.volumes.err); err != nil {
			findings = append(findings, c.object().unread("Its Nodes and volumes", err))
			continue
		}
		if w.replicas.err != nil {
			findings = append(findings, c.object().unread("Longhorn's replicas", w.replicas.err))
		}
		members := s.members(w)
		findings = slices.Concat(findings, s.localVolumes(members, w.volumes.value), s.longhornVolumes(members, w.replicas.value))
	}
	return findings
}

// localVolumes finds the volumes in use that only one Node can mount, whichever driver made them.
func (s *snapshot) localVolumes(members []member, volumes []corev1.PersistentVolume) []finding {
	claims := map[string][]string{}
	for i := range volumes {
		volume := volumes[i].Spec
		if volume.ClaimRef == nil || volumes[i].Status.Phase != corev1.VolumeBound || volume.NodeAffinity == nil || volume.NodeAffinity.Required == nil {
			continue
		}
		selector := nodeaffinity.NewLazyErrorNodeSelector(volume.NodeAffinity.Required)
		homes := slices.DeleteFunc(slices.Clone(members), func(m member) bool {
			// The scheduler too takes a term that it cannot read for one that does not match.
			matches, _ := selector.Match(m.Node)
			return !matches
		})
		if len(homes) == 1 {
			claims[homes[0].Name] = append(claims[homes[0].Name], volume.ClaimRef.Namespace+"/"+volume.ClaimRef.Name)
		}
	}
	var findings []finding
	for _, m := range members {
		if held := claims[m.Name]; len(held) > 0 && s.sleeps(m) {
			findings = append(findings, hostObject(*m.host).
				warning("It can sleep, and only it can mount the volumes of these claims: %s. Their pods wait while it does, and a scale-up may wake another host.", some(held)).
				fix("Nothing, if that data is scratch. Otherwise move it, or wake the host and delete its PowerHost, which leaves an ordinary Node."))
		}
	}
	return findings
}

func (s *snapshot) longhornVolumes(members []member, replicas []replica) []finding {
	sleepers := slices.DeleteFunc(slices.Clone(members), func(m member) bool { return !s.sleeps(m) })
	// safe holds the volumes with a replica on a Node that stays awake.
	safe, held := map[string]bool{}, map[string]map[string]bool{}
	for _, r := range replicas {
		if !slices.ContainsFunc(sleepers, func(m member) bool { return m.Name == r.node }) {
			safe[r.volume] = true
			continue
		}
		if held[r.node] == nil {
			held[r.node] = map[string]bool{}
		}
		held[r.node][r.volume] = true
	}
	var findings []finding
	for _, m := range sleepers {
		volumes := slices.Sorted(maps.Keys(held[m.Name]))
		if len(volumes) == 0 {
			continue
		}
		o := hostObject(*m.host)
		f := o.warning("It can sleep, and holds Longhorn replicas of %s. They fail, and are rebuilt, whenever it does.", some(volumes))
		if exposed := slices.DeleteFunc(volumes, func(volume string) bool { return safe[volume] }); len(exposed) > 0 {
			f = o.fault("It holds Longhorn replicas of %s, and every other replica of those is on a host that can sleep too. "+
				"Longhorn then blocks the last drain, or the volume is unavailable.", some(exposed))
		}
		f = f.fix("In Longhorn, disable scheduling on this Node and request its eviction. Until that is done, keep the host awake.")
		findings = append(findings, f.run("kubectl powerhost wake -n "+o.Namespace+" "+o.Name))
	}
	return findings
}
