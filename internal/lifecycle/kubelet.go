package lifecycle

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// supportedSkew is how many minor versions Kubernetes lets a kubelet be behind.
const supportedSkew = 3

// kubeletValid warns of what a long sleep does to a kubelet.
func (d *decision) kubeletValid() Verdict {
	expiry := d.record.CertificateExpiry
	if !expiry.IsZero() && d.reached(expiry.Time) {
		// A kubelet that outlives its certificate has renewed it, unless it was read just now.
		if d.in(infrav1.StateAwake) && d.alive() && d.beatAfter(expiry.Time) {
			d.record.CertificateExpiry = metav1.Time{}
		} else {
			remedy := "Give the kubelet new credentials, or it will not come back."
			if d.Join != nil {
				remedy = "The next Machine joins the host again."
			}
			return no(infrav1.CertificateExpiredReason, fmt.Sprintf("The kubelet's certificate, as last read, expired at %s. %s", moment(expiry.Time), remedy))
		}
	}
	if d.record.Node == nil || d.ControlPlaneVersion == nil {
		return Verdict{}
	}
	kubelet, err := version.ParseGeneric(d.record.Node.KubeletVersion)
	if err != nil {
		return Verdict{}
	}
	if ahead := d.ControlPlaneVersion; ahead.Major() > kubelet.Major() || ahead.Minor() > kubelet.Minor()+supportedSkew {
		return no(infrav1.KubeletTooOldReason, fmt.Sprintf("The kubelet is %s and the control plane v%d.%d, more than the %d minor versions ahead that Kubernetes supports. "+
			"Wake the host with the override AlwaysOn, and upgrade it.", d.record.Node.KubeletVersion, ahead.Major(), ahead.Minor(), supportedSkew))
	}
	return yes(infrav1.KubeletValidReason, "")
}
