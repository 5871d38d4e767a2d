package checker

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/cluster-api/util"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

const (
	linesPrinted = 60
	// notesKept leaves room for what happens between a violation and its report.
	notesKept = 8 * linesPrinted
)

// note is a line of a history. It is formatted only if it is printed.
type note struct {
	at   time.Time
	what any
}

func appendNote(notes []note, at time.Time, what any) []note {
	if len(notes) == 2*notesKept {
		notes = append(notes[:0], notes[notesKept:]...)
	}
	return append(notes, note{at, what})
}

func (h *Host) note(at time.Time, what any) { h.notes = appendNote(h.notes, at, what) }

func noteChange[T comparable](h *Host, at time.Time, before, after T) {
	if before != after {
		h.note(at, after)
	}
}

// Note adds a line to the history of a host, or with no name to that of all. It has no bearing on any verdict.
func (c *Checker) Note(host, text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if h := c.byNode[host]; h != nil {
		h.note(time.Now(), text)
	} else {
		c.notes = appendNote(c.notes, time.Now(), text)
	}
}

// History returns the last things that happened to a host, up to a moment after t.
func (c *Checker) History(host string, t time.Time) string {
	c.mu.Lock()
	late := func(n note) bool { return n.at.After(t.Add(2 * c.options.Transit)) }
	notes := slices.DeleteFunc(slices.Clone(c.notes), late)
	// What concerns all must not crowd out the host's own.
	notes = notes[max(0, len(notes)-linesPrinted/4):]
	if h := cmp.Or(c.byNode[host], c.byName[host]); h != nil {
		notes = append(notes, h.notes...)
	}
	c.mu.Unlock()
	notes = slices.DeleteFunc(notes, late)
	slices.SortStableFunc(notes, func(a, b note) int { return a.at.Compare(b.at) })
	var text strings.Builder
	for _, n := range notes[max(0, len(notes)-linesPrinted):] {
		fmt.Fprintf(&text, "  %s  %v\n", clock(n.at), n.what)
	}
	return cmp.Or(text.String(), "  (nothing)\n")
}

// Explain returns a violation with its host's history.
func (c *Checker) Explain(v Violation) string {
	return fmt.Sprintf("broken at %s: %s\n%s: %s\n%s", clock(v.At), v.Promise, cmp.Or(v.Host, "all hosts"), v.What, c.History(v.Host, v.At))
}

// clock writes a time as the managers' logs do.
func clock(t time.Time) string { return t.Local().Format("0102 15:04:05.000") }

type flag struct {
	what string
	so   bool
}

func (f flag) String() string { return fmt.Sprintf("%s: %t", f.what, f.so) }

type nodeLine struct {
	uid                                          types.UID
	podRange                                     string
	ready, cordoned, tainted, kept, outOfService bool
	marks                                        marks
}

func summarizeNode(node *corev1.Node) nodeLine {
	if node == nil {
		return nodeLine{}
	}
	return nodeLine{
		node.UID, node.Spec.PodCIDR, util.IsNodeReady(node), node.Spec.Unschedulable, hasTaint(node, infrav1.UnclaimedTaint),
		metav1.HasLabel(node.ObjectMeta, infrav1.KeepLabel), hasTaint(node, corev1.TaintNodeOutOfService), marksOf(node),
	}
}

func (n nodeLine) String() string {
	if n.uid == "" {
		return "Node: absent"
	}
	return fmt.Sprintf("Node: UID %s, range %q, ready: %t, cordoned: %t, tainted: %t, kept: %t, out of service: %t, %s",
		n.uid[max(0, len(n.uid)-8):], n.podRange, n.ready, n.cordoned, n.tainted, n.kept, n.outOfService, n.marks)
}

type hostLine struct {
	exists          bool
	status          metav1.ConditionStatus
	reason, message string
}

func summarizeHost(host *infrav1.PowerHost) hostLine {
	if host == nil {
		return hostLine{}
	}
	ready := readiness(host.Status.Conditions)
	return hostLine{true, ready.Status, ready.Reason, ready.Message}
}

func (h hostLine) String() string {
	if !h.exists {
		return "PowerHost: absent"
	}
	return fmt.Sprintf("PowerHost: Ready %s, %s: %.140s", h.status, h.reason, h.message)
}

type recordLine struct {
	state   infrav1.HostState
	machine string
	claim   infrav1.ClaimStage
	join    infrav1.JoinStage
	attempt time.Time
	unheard bool
}

func summarizeRecord(record *infrav1.PowerHostRecordSpec) recordLine {
	line := recordLine{state: record.State, join: joinStage(record)}
	if claim := record.Claim; claim != nil {
		line.machine, line.claim = claim.MachineName, claim.Stage
	}
	if shutdown := record.Shutdown; shutdown != nil {
		line.attempt, line.unheard = shutdown.AttemptTime.UTC(), shutdown.Unheard
	}
	return line
}

func (r recordLine) String() string {
	text := fmt.Sprintf("record: %s", r.state)
	if r.machine != "" {
		text += fmt.Sprintf(", claim of %s is %s", r.machine, r.claim)
	}
	if r.join != "" {
		text += ", " + string(r.join)
	}
	if !r.attempt.IsZero() {
		text += ", attempt of " + clock(r.attempt)
	}
	if r.unheard {
		text += ", unheard"
	}
	return text
}

type hardwareLine struct {
	state          State
	kubeletReports bool
}

func (h hardwareLine) String() string {
	return fmt.Sprintf("hardware: %s, kubelet reports: %t", h.state, h.kubeletReports)
}
