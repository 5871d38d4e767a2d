package lifecycle

import (
	"fmt"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// followRepair notes a host whose kubelet is gone under a person's cordon. They may have its case open.
func (d *decision) followRepair() {
	// Without the cluster, the address is all that there is to go by.
	gone := d.dead() || (!d.reachable() && d.stoppedAnswering(time.Time{}))
	switch repair := d.record.Repair; {
	case d.Scope.Kind == Paused:
	case !d.cordonedByOthers(), d.alive():
		d.record.Repair = nil
	case repair != nil:
		repair.Ended = repair.Ended || (d.WakeRequest != "" && d.WakeRequest != repair.WakeRequest)
		repair.WakeRequest = d.WakeRequest
	case d.Node.Rebooting:
		// The cordon is a reboot daemon's.
	case gone && d.managed() && d.joined() && !d.atWork() && !d.askedToSleep() && !d.in(infrav1.StateStopping):
		d.record.Repair = &infrav1.Repair{WakeRequest: d.WakeRequest}
	}
}

func (d *decision) underRepair() bool { return d.record.Repair != nil && !d.record.Repair.Ended }

func (d *decision) describeRepair() Verdict {
	return no(infrav1.UnderRepairReason, fmt.Sprintf("The kubelet stopped while someone had cordoned the Node, so the host is not switched: they may be working on it. "+
		"To end that, run kubectl uncordon %s, or kubectl powerhost wake.", d.NodeName))
}
