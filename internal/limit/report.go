package limit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
)

// hostsNamed is how many hosts a message names.
const hostsNamed = 10

// Report is how the hosts of a limit stand.
type Report struct {
	Selected int32
	// Awake is the load of those with power.
	Awake Load
	// UnknownWatts names in sentences the hosts whose draw is assumed, or is empty.
	UnknownWatts string
	// Reason and Message are those of the condition Met, and empty unless a ceiling holds.
	Reason, Message string
}

// Report takes all hosts of the namespace.
func (l *Limit) Report(all []fleet.Host, now time.Time) Report {
	hosts := l.among(all)
	slices.SortFunc(hosts, func(a, b fleet.Host) int { return cmp.Compare(a.Name, b.Name) })
	awake := l.open(hosts, powered)
	report := Report{Awake: awake.Load}
	var unknown []string
	for _, host := range hosts {
		report.Selected++
		if l.Spec.MaxWatts != nil && host.PeakWatts() == nil {
			unknown = append(unknown, fmt.Sprintf("%s (counted at %d W)", host.Name, awake.draw(host)/1000))
		}
	}
	if len(unknown) > 0 {
		report.UnknownWatts = fmt.Sprintf("Nothing tells the draw of %s. Set spec.watts.peak of each.", some(unknown, ", "))
	}
	if l.Holds && !l.IsFreeze() {
		report.Reason, report.Message = l.met(hosts, now)
	}
	return report
}

func (l *Limit) met(hosts []fleet.Host, now time.Time) (reason, message string) {
	present := l.open(hosts, running)
	if !present.over() {
		return infrav1.MetReason, ""
	}
	var going, staying []string
	for _, host := range hosts {
		switch {
		case !running(host):
		case host.IsShed():
			going = append(going, host.Name+": "+conditions.GetMessage(host.PowerHost, clusterv1.ReadyCondition))
		default:
			if why := cmp.Or(unswitched(host, now), ptr.Deref(host.Shed(), infrav1.Shed{}).Obstacle); why != "" {
				staying = append(staying, host.Name+": "+why)
			}
		}
	}
	message = fmt.Sprintf("The ceiling is %s, with %s awake", Rule(&l.Spec), countHosts(int(present.Hosts)))
	if l.Spec.MaxWatts != nil {
		message += fmt.Sprintf(" at %d W", present.Milliwatts/1000)
	}
	if stuck := l.open(hosts, func(host fleet.Host) bool {
		return running(host) && (unswitched(host, now) != "" || (host.Shed() != nil && !host.IsShed()))
	}); stuck.over() {
		return infrav1.ObstructedReason, fmt.Sprintf("%s. Too many cannot be shed. %s", message, some(staying, " "))
	}
	return infrav1.SheddingReason, strings.TrimSpace(fmt.Sprintf("%s. Hosts are being shed. %s", message, some(going, " ")))
}

func some(items []string, separator string) string {
	shown := make([]string, min(len(items), hostsNamed))
	for i := range shown {
		shown[i] = fmt.Sprintf("%.1000s", items[i])
	}
	if more := len(items) - len(shown); more > 0 {
		shown = append(shown, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(shown, separator)
}
