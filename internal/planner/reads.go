package planner

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
)

// Read is what all reads of the workload cluster have.
type Read struct {
	// Time is when it was begun.
	Time time.Time
	// Problem says in a sentence why it failed. All else is then empty.
	Problem string
	// Outdated is set if what it was made for has changed: the pods that wait, or the Nodes that leave.
	Outdated bool
}

// Waiting is a read of the pods that wait, and of those on a few Nodes.
type Waiting struct {
	Read
	*placement.Layout
	// Nodes are those whose pods were read.
	Nodes []string
}

// Rollouts is a read of the DaemonSets.
type Rollouts struct {
	Read
	// ByNode names those that are being rolled out and have a pod on a Node, each with its generation.
	ByNode map[string]string
}

// Placement is a read of all pods.
type Placement struct {
	Read
	*placement.Layout
	// Workloads are the pods' controllers.
	Workloads map[types.UID]Workload
	// Pods is their number, and NoUsage says in sentences why their use was not measured.
	Pods    int
	NoUsage string
}

// Workload is the pods of one controller.
type Workload struct {
	Pods int `json:"pods"`
	// Stranded counts those that are unschedulable, and Example names one.
	Stranded int    `json:"stranded,omitempty"`
	Example  string `json:"-"`
}

// NewPlacement keeps of a cluster what a plan needs. expected are the Nodes of the hosts as they would come back.
func NewPlacement(cluster *placement.Cluster, expected []corev1.Node, leaving []string, at time.Time) *Placement {
	p := &Placement{Read: Read{Time: at}, Layout: cluster.Layout(expected, leaving), Workloads: map[types.UID]Workload{}, Pods: len(cluster.Pods)}
	for i := range cluster.Pods {
		pod := &cluster.Pods[i]
		// A bare pod that is evicted does not come back, so it cannot be stranded.
		owner := metav1.GetControllerOfNoCopy(pod)
		if owner == nil || owner.Kind == "DaemonSet" || owner.Kind == "Node" || !pod.DeletionTimestamp.IsZero() {
			continue
		}
		workload := p.Workloads[owner.UID]
		if workload.Pods++; placement.Unschedulable(pod) {
			workload.Stranded++
			workload.Example = max(workload.Example, pod.Namespace+"/"+pod.Name)
		}
		p.Workloads[owner.UID] = workload
	}
	return p
}

// renew reports whether a read is older than this, and otherwise asks for a plan when it will be.
func (p *planner) renew(read *Read, age time.Duration) bool {
	p.againAt(read.Time.Add(age))
	return p.now.Sub(read.Time) >= age
}

// readPodsAfter asks for a new Placement once the last is this old.
func (p *planner) readPodsAfter(age time.Duration) {
	p.out.NeedsPlacement = p.Placement == nil || p.renew(&p.Placement.Read, age) || p.out.NeedsPlacement
}
