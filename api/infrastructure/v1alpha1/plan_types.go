package v1alpha1

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PlanStatus is which hosts of a cluster should be awake, and why.
type PlanStatus struct {
	// hosts are the first 2000, by name, that are awake or are to wake in a pool with
	// scaling Policy, and those of any pool that are spares or were woken for something.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=2000
	Hosts []PlannedHost `json:"hosts,omitempty"`

	// idleWatts is the idle draw of the hosts that have Machines in pools with scaling
	// Policy, now and as planned. It is absent unless it is known of them all.
	// +optional
	IdleWatts *PlannedWatts `json:"idleWatts,omitempty"`

	// pendingPods are the first 50 that wait for a Node, those that need a person first.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=50
	PendingPods []PendingPod `json:"pendingPods,omitempty"`

	// pendingPodCount counts them all.
	// +optional
	PendingPodCount int32 `json:"pendingPodCount,omitempty"`

	// problem says why the pending pods cannot be judged.
	// +optional
	Problem string `json:"problem,omitempty"`
}

// HostIntent is what the planner wants of a host.
//
// +kubebuilder:validation:Enum=Stay;Sleep;Wake
type HostIntent string

const (
	// IntentStay is a host that is awake, and stays so.
	IntentStay HostIntent = "Stay"
	// IntentSleep is one that can be spared.
	IntentSleep HostIntent = "Sleep"
	// IntentWake is one that is not serving yet, and should.
	IntentWake HostIntent = "Wake"
)

// PlannedHost is one host of a plan.
type PlannedHost struct {
	// name is that of the PowerHost.
	// +required
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name,omitempty"`

	// intent is Stay, Sleep or Wake. With action Recommend it is not carried out.
	// +required
	Intent HostIntent `json:"intent,omitempty"`

	// message says why.
	// +required
	Message string `json:"message,omitempty"`
}

// PlannedWatts is a draw before and after a plan.
type PlannedWatts struct {
	// now is the draw of the hosts as they are.
	// +required
	Now resource.Quantity `json:"now"`

	// planned is the draw once every intent has been carried out.
	// +required
	Planned resource.Quantity `json:"planned"`
}

// PodOutlook is what is to become of a pod that waits for a Node.
//
// +kubebuilder:validation:Enum=Blocked;NoHost;Coming;Ignored
type PodOutlook string

const (
	// OutlookBlocked is a pod that a host could run, if something did not forbid that.
	OutlookBlocked PodOutlook = "Blocked"
	// OutlookNoHost is one that no sleeping host could run.
	OutlookNoHost PodOutlook = "NoHost"
	// OutlookComing is one whose host is on its way.
	OutlookComing PodOutlook = "Coming"
	// OutlookIgnored is one that is left to someone else.
	OutlookIgnored PodOutlook = "Ignored"
)

// PendingPod is a pod that waits for a Node.
type PendingPod struct {
	// pod is its namespace and name, with a slash between them.
	// +required
	Pod string `json:"pod,omitempty"`

	// outlook is Coming, Blocked (a host could run it, and the message says what
	// forbids that), NoHost or Ignored (it is left to someone else).
	// +required
	Outlook PodOutlook `json:"outlook,omitempty"`

	// host is the PowerHost that is coming, or that could run it.
	// +optional
	Host string `json:"host,omitempty"`

	// message says the same in sentences.
	// +required
	Message string `json:"message,omitempty"`
}

// mostRecentCycles is the highest maxCyclesPerDay.
const mostRecentCycles = 48

// Cycles count the times that the provider has put a host to sleep.
type Cycles struct {
	// total is all of them.
	// +optional
	Total int64 `json:"total,omitempty"`

	// recent are the times of the latest, and of up to 47 in the day before it. The latest is last.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=48
	Recent []metav1.Time `json:"recent,omitempty"`
}

// InDayBefore returns the recent ones of those 24 hours.
func (c Cycles) InDayBefore(now time.Time) []metav1.Time {
	first, _ := slices.BinarySearchFunc(c.Recent, now.Add(-24*time.Hour), func(at metav1.Time, start time.Time) int {
		if at.After(start) {
			return 1
		}
		return -1
	})
	return c.Recent[first:]
}

// With returns them with one more.
func (c Cycles) With(now time.Time) Cycles {
	recent := append(slices.Clone(c.InDayBefore(now)), metav1.NewTime(now).Rfc3339Copy())
	return Cycles{Total: c.Total + 1, Recent: recent[max(len(recent)-mostRecentCycles, 0):]}
}
