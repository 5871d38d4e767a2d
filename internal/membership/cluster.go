package membership

import (
	"cmp"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// Cluster is what has been read of a Cluster.
type Cluster struct {
	Exists, Deleting bool
	// UID is that of its namespace kube-system, or empty if that is not known.
	UID types.UID
}

// Whereabouts says which Cluster a host with join belongs to.
type Whereabouts struct {
	// ClusterName is the Cluster that has a say in the host: the one that it is in, or else that of its claim, or else none.
	ClusterName string
	// Orphaned is set when the Cluster that was joined is gone for good, and Missing when it may yet come back.
	Orphaned, Missing bool
	// Deleted is set once that Cluster has been seen to go.
	Deleted bool
}

// Locate returns a host's whereabouts, given the Clusters that its membership and its claim name.
func Locate(record *infrav1.PowerHostRecordSpec, resetRequest string, joined, claimed Cluster) Whereabouts {
	membership, claim := record.Membership, ptr.Deref(record.Claim, infrav1.Claim{})
	if membership == nil {
		return Whereabouts{ClusterName: claim.ClusterName}
	}
	found := Whereabouts{ClusterName: membership.ClusterName, Deleted: membership.ClusterDeleted}
	switch {
	case !joined.Exists:
		found.Orphaned = found.Deleted || (resetRequest != "" && resetRequest != record.ResetRequest)
		found.Missing = !found.Orphaned
	case joined.Deleting:
		// The record of a Cluster that is paused for a move is not written.
		found.Deleted = true
	case claim.ProviderID != "":
		found.Deleted = false
	case joined.UID != "" && membership.ClusterUID != "":
		// Another cluster may have its name.
		found.Deleted = joined.UID != membership.ClusterUID
		found.Orphaned = found.Deleted
	default:
		found.Orphaned = found.Deleted
	}
	if !found.Orphaned {
		return found
	}
	// The same cluster, adopted under another name, still runs pods on the host.
	if claimed.UID != "" && claimed.UID == membership.ClusterUID && !claimed.Deleting {
		return Whereabouts{ClusterName: claim.ClusterName}
	}
	found.ClusterName = claim.ClusterName
	return found
}

// FoundsCluster reports whether a host's cluster may be unreachable for want of this very host.
// One whose control plane has been initialized may be running pods on it, out of our sight.
func FoundsCluster(record *infrav1.PowerHostRecordSpec, initialized bool) bool {
	if initialized {
		return false
	}
	if record.Membership == nil {
		return record.Claim != nil && record.Claim.Bootstrap != nil && record.Claim.Bootstrap.ControlPlane
	}
	served := record.Node != nil && record.Node.ProviderID != ""
	return record.Membership.Bootstrap.ControlPlane && record.Membership.Stage != infrav1.JoinDone && !served
}

// Note puts what has been read of the host's cluster in its record.
func Note(record *infrav1.PowerHostRecordSpec, read *Join) {
	if read == nil {
		record.Membership, record.Vacancy = nil, nil
		return
	}
	if membership := record.Membership; membership != nil {
		membership.ClusterDeleted = read.Deleted
		membership.ClusterUID = cmp.Or(membership.ClusterUID, read.ClusterUID)
		membership.Registration = cmp.Or(membership.Registration, read.Registration)
		if !read.Orphaned {
			membership.ClusterName = read.ClusterName
		}
	}
}
