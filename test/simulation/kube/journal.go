package kube

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// mostKept bounds the Events and the lines of the log in a long run. At least half as many stay.
const mostKept = 20000

// Event is one that the provider recorded.
type Event struct {
	Time                  time.Time
	Kind, Namespace, Name string
	Type, Reason, Note    string
}

// Journal is what the manager's processes have said.
type Journal struct {
	// Verbose keeps the log up to verbosity 2, from the next start. Otherwise only errors are kept.
	Verbose bool
	// OnEvent are called with each Event, on the goroutine that records it.
	OnEvent []func(Event)

	mu         sync.Mutex
	events     []Event
	eventCount int
	lines      []string
	failures   []string
}

// Events returns the latest Events, oldest first.
func (j *Journal) Events() []Event {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.events)
}

// Log returns the latest lines of the log.
func (j *Journal) Log() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.lines)
}

// Failures returns the panics of reconcilers, and the errors that would have ended a process.
func (j *Journal) Failures() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.failures)
}

func (j *Journal) fail(failure string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.failures = keep(j.failures, failure)
}

func keep[T any](all []T, item T) []T {
	if len(all) >= mostKept {
		all = slices.Delete(all, 0, mostKept/2)
	}
	return append(all, item)
}

func (j *Journal) logger(p *Process) logr.Logger {
	full := funcr.New(func(_, line string) {
		if p.Dead() {
			return
		}
		if strings.Contains(line, "Observed a panic") {
			j.fail(line)
		}
		j.mu.Lock()
		defer j.mu.Unlock()
		j.lines = keep(j.lines, time.Now().UTC().Format("2006-01-02 15:04:05.000 ")+line)
	}, funcr.Options{Verbosity: 2})
	if j.Verbose {
		return full
	}
	return logr.New(&errorsOnly{full.GetSink()})
}

// errorsOnly costs nothing until there is an error.
type errorsOnly struct{ logr.LogSink }

func (*errorsOnly) Enabled(int) bool                 { return false }
func (s *errorsOnly) WithValues(...any) logr.LogSink { return s }
func (s *errorsOnly) WithName(string) logr.LogSink   { return s }

type recorder struct{ process *Process }

func (r recorder) Eventf(regarding, _ runtime.Object, eventType, reason, _, note string, args ...any) {
	object, isObject := regarding.(client.Object)
	if !isObject || r.process.Dead() {
		return
	}
	event := Event{
		Time: time.Now(), Kind: mustKind(object).Kind, Namespace: object.GetNamespace(), Name: object.GetName(),
		Type: eventType, Reason: reason, Note: fmt.Sprintf(note, args...),
	}
	j := &r.process.host.Journal
	j.mu.Lock()
	j.events = keep(j.events, event)
	j.eventCount++
	j.mu.Unlock()
	for _, hear := range j.OnEvent {
		hear(event)
	}
}
