package doctor

import (
	"k8s.io/apimachinery/pkg/util/version"
)

// The oldest versions of Kubernetes are those that Cluster API 1.14 supports. The provider's CRDs
// need 1.31, for isIP(), and the admission policy that keeps a Node needs 1.30.
var (
	oldestManagement = version.MajorMinor(1, 33)
	oldestWorkload   = version.MajorMinor(1, 31)
)

func checkKubernetes(s *snapshot) []finding {
	return atLeast(object{Kind: "Kubernetes"}, s.version, oldestManagement, "a management cluster")
}

func checkWorkloadKubernetes(s *snapshot) []finding {
	var findings []finding
	for _, c := range s.clusters {
		if c.place != here {
			findings = append(findings, atLeast(c.object(), c.version, oldestWorkload, "the cluster of the hosts")...)
		}
	}
	return findings
}

func atLeast(o object, running reading[*version.Version], oldest *version.Version, role string) []finding {
	switch {
	case running.err != nil:
		return []finding{o.unread("The version of Kubernetes", running.err)}
	case running.value.LessThan(oldest):
		return []finding{o.fault("The API server is of Kubernetes %s, and %s needs %s or later.", running.value, role, oldest).fix("Upgrade Kubernetes.")}
	}
	return nil
}
