package plugin

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

const (
	// retryAfter is the pause before a broken watch, or a failed look, is tried again.
	retryAfter = 2 * time.Second
	// lookEvery finds a connection that has died without a word, and what only time has changed.
	lookEvery = 10 * time.Second
	lookLimit = 30 * time.Second
	moment    = 5 * time.Second
)

// Follower looks at a cluster whenever something in it has changed. Events only
// say when to look: a cache would go on answering when the cluster no longer does.
type Follower struct {
	Client client.WithWatch
	// Namespace is "" for all.
	Namespace string
	Kinds     []client.ObjectList
	// Gap is the least time between two looks, and Every the most, if that is not the default.
	Gap, Every time.Duration
	// Lost is told of each look that fails.
	Lost func(error)
}

// Until calls look at once and after each change, until that returns true or
// ctx ends. It outlasts broken watches and failed looks.
func (f Follower) Until(ctx context.Context, look func(context.Context) (done bool, err error)) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	changed := make(chan struct{}, 1)
	for _, kind := range f.Kinds {
		go wait.UntilWithContext(ctx, func(ctx context.Context) { f.watch(ctx, kind, changed) }, retryAfter)
	}
	for {
		limited, cancel := context.WithTimeout(ctx, lookLimit)
		done, err := look(limited)
		cancel()
		patience := cmp.Or(f.Every, lookEvery)
		switch {
		case err == nil && done:
			return nil
		case err != nil && ctx.Err() == nil:
			f.Lost(err)
			patience = retryAfter
		}
		select {
		case <-ctx.Done():
		case <-time.After(f.Gap):
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-time.After(patience):
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
}

// watch signals a change on each event, and also as the watch begins and ends,
// since what happened between two watches is in neither.
func (f Follower) watch(ctx context.Context, kind client.ObjectList, changed chan<- struct{}) {
	signal := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	defer signal()
	watcher, err := f.Client.Watch(ctx, kind, client.InNamespace(f.Namespace))
	if err != nil {
		return
	}
	defer watcher.Stop()
	for open := true; open; {
		signal()
		select {
		case <-ctx.Done():
			return
		case _, open = <-watcher.ResultChan():
		}
	}
}

// Progress writes what is new, each line with the time since it began.
type Progress struct {
	out   io.Writer
	began time.Time
	last  map[string]string
	// heldSince is since when each subject has had something to say that may pass.
	heldSince map[string]time.Time
}

// NewProgress returns a Progress that begins now.
func NewProgress(out io.Writer) *Progress {
	return &Progress{out: out, began: time.Now(), last: map[string]string{}, heldSince: map[string]time.Time{}}
}

// Say writes text about a subject, unless it is the last that was said of that.
func (p *Progress) Say(subject, text string) {
	delete(p.heldSince, subject)
	if p.last[subject] != text {
		p.last[subject] = text
		fmt.Fprintf(p.out, "%6s  %s: %s\n", Span(time.Since(p.began)), subject, Line(text))
	}
}

// SayIfItLasts is Say for what is usually over in a moment.
func (p *Progress) SayIfItLasts(subject, text string) {
	if since, held := p.heldSince[subject]; !held {
		p.heldSince[subject] = time.Now()
	} else if time.Since(since) > moment {
		p.Say(subject, text)
	}
}

// Lost says that the cluster could not be read.
func (p *Progress) Lost(err error) { p.Say("cannot read the cluster, and will try again", err.Error()) }

// Remove deletes objects, each only if it is still the one that was read, and waits until they are gone.
func Remove(ctx context.Context, c client.WithWatch, progress *Progress, objects ...client.Object) error {
	for _, object := range objects {
		if err := c.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID())}); client.IgnoreNotFound(err) != nil {
			return Explain(fmt.Errorf("deleting %s: %w", Name(object), err))
		}
	}
	follower := Follower{Client: c, Every: time.Second, Lost: progress.Lost}
	err := follower.Until(ctx, func(ctx context.Context) (bool, error) {
		for ; len(objects) > 0; objects = objects[1:] {
			left, _ := objects[0].DeepCopyObject().(client.Object)
			if err := c.Get(ctx, client.ObjectKeyFromObject(left), left); client.IgnoreNotFound(err) != nil {
				return false, err
			} else if err == nil && left.GetUID() == objects[0].GetUID() {
				progress.SayIfItLasts(Name(left), "Waiting for it to go. If this lasts, look at its conditions, and run kubectl powerhost doctor.")
				return false, nil
			}
		}
		return true, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for %s to go: %w", Name(objects[0]), err)
	}
	return nil
}

// Name writes an object's kind and name.
func Name(object client.Object) string {
	kind, _ := apiutil.GVKForObject(object, Scheme)
	return kind.Kind + " " + strings.TrimPrefix(object.GetNamespace()+"/"+object.GetName(), "/")
}
