package plugin

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
)

var forbidden = apierrors.NewForbidden(schema.GroupResource{Resource: "powerhosts"}, "", errors.New("no"))

// cluster has a host in each of some namespaces, and hands out watches.
type cluster struct {
	client.WithWatch
	namespaces []string
	confined   bool
	watches    chan watch.Interface
}

func (c cluster) List(_ context.Context, list client.ObjectList, options ...client.ListOption) error {
	wanted := (&client.ListOptions{}).ApplyOptions(options).Namespace
	if wanted == "" && c.confined {
		return forbidden
	}
	hosts, _ := list.(*infrav1.PowerHostList)
	for _, namespace := range c.namespaces {
		if wanted == "" || wanted == namespace {
			hosts.Items = append(hosts.Items, infrav1.PowerHost{ObjectMeta: metav1.ObjectMeta{Namespace: namespace}})
		}
	}
	return nil
}

func (c cluster) Watch(ctx context.Context, _ client.ObjectList, _ ...client.ListOption) (watch.Interface, error) {
	select {
	case watcher := <-c.watches:
		return watcher, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func TestHostsAreFoundOnlyWhereNothingIsGuessed(t *testing.T) {
	for name, test := range map[string]struct {
		own       string
		cluster   cluster
		want, ask string
	}{
		"in the context's namespace":  {own: "default", cluster: cluster{namespaces: []string{"default", "power"}}, want: "default"},
		"in one other":                {own: "default", cluster: cluster{namespaces: []string{"power", "power"}}, want: "power"},
		"nowhere":                     {own: "default", want: "default"},
		"where the user may not look": {own: "default", cluster: cluster{namespaces: []string{"power"}, confined: true}, want: "default"},
		"in two others":               {own: "default", cluster: cluster{namespaces: []string{"b", "a"}}, ask: "a, b"},
		"outside a chosen namespace":  {own: "staging", cluster: cluster{namespaces: []string{"production"}}, ask: "production"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			found, err := findHosts(t.Context(), test.cluster, test.own, []client.ObjectList{&infrav1.PowerHostList{}})
			if test.ask == "" {
				g.Expect(found, err).To(Equal(test.want))
			} else {
				g.Expect(err).To(MatchError(ContainSubstring("there are in " + test.ask + "; choose")))
			}
		})
	}
}

func TestFollowerOutlastsABrokenWatchAndAFailedLook(t *testing.T) {
	g := NewWithT(t)
	first, second := watch.NewFakeWithChanSize(1, false), watch.NewFake()
	c := cluster{watches: make(chan watch.Interface, 2)}
	c.watches <- first
	c.watches <- second
	first.Stop()
	delivered := make(chan struct{})
	go func() {
		second.Add(&infrav1.PowerHost{})
		close(delivered)
		second.Add(&infrav1.PowerHost{})
	}()

	var lost []error
	follower := Follower{Client: c, Kinds: []client.ObjectList{&infrav1.PowerHostList{}}, Lost: func(err error) { lost = append(lost, err) }}
	// Sooner than it would look without an event.
	ctx, cancel := context.WithTimeout(t.Context(), lookEvery-time.Second)
	defer cancel()
	g.Expect(follower.Until(ctx, func(context.Context) (bool, error) {
		if lost == nil {
			return false, io.EOF
		}
		select {
		case <-delivered:
			return true, nil
		default:
			return false, nil
		}
	})).To(Succeed())
	g.Expect(lost).To(Equal([]error{io.EOF}))
}

func TestErrorsOfTheClusterGetTheirNextStepOnce(t *testing.T) {
	g := NewWithT(t)
	for advice, err := range map[string]error{
		"clusterctl init":   &meta.NoKindMatchError{},
		"administrator":     forbidden,
		"Log in again":      apierrors.NewUnauthorized("expired"),
		"cannot be reached": &net.OpError{Op: "dial", Err: io.EOF},
	} {
		g.Expect(strings.Count(Explain(Explain(err)).Error(), advice)).To(Equal(1))
		g.Expect(Explain(err)).To(MatchError(err))
	}
	g.Expect(Explain(nil)).To(Succeed())
}

func TestTextFromAClusterCannotSteerATerminal(t *testing.T) {
	NewWithT(t).Expect(Line("a\x1b[2J\b\u009b\u202e\r\n\tżółć")).To(Equal(`a\x1b[2J\b\u009b\u202e żółć`))
}

func TestOnlyYesConfirms(t *testing.T) {
	for answer, confirmed := range map[string]bool{"y\n": true, "YES \r\n": true, "y": true, "": false, "\n": false, "yy\n": false, "no\n": false} {
		env := &Env{IOStreams: genericiooptions.IOStreams{In: strings.NewReader(answer), ErrOut: io.Discard}}
		NewWithT(t).Expect(env.Confirm(t.Context(), "Go?") == nil).To(Equal(confirmed), "%q", answer)
	}
}

func TestSelectionRefusesWhatMatchesNothing(t *testing.T) {
	g := NewWithT(t)
	hosts := []fleet.Host{{PowerHost: &infrav1.PowerHost{ObjectMeta: metav1.ObjectMeta{Name: "a", Labels: map[string]string{"pool": "gpu"}}}}}
	choose := func(selector string, names ...string) ([]fleet.Host, error) {
		selection, err := Select(names, selector)
		if err != nil {
			return nil, err
		}
		return selection.From(hosts, "power")
	}
	g.Expect(choose("pool=gpu")).To(HaveLen(1))
	g.Expect(choose("", "a", "a")).To(HaveLen(1))
	g.Expect(choose("", "a", "b")).Error().To(MatchError(ContainSubstring("no host b in namespace power")))
	g.Expect(choose("pool=cpu")).Error().To(MatchError(ContainSubstring("has the labels pool=cpu")))
	g.Expect(choose("pool=gpu", "a")).Error().To(MatchError(ContainSubstring("not both")))
	g.Expect(choose("=")).Error().To(MatchError(ContainSubstring("--selector cannot be read")))
}
