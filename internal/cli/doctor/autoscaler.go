package doctor

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/deployed"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

// autoscaler is a Deployment of cluster-autoscaler, with its flags as its version reads them.
type autoscaler struct {
	*appsv1.Deployment
	// version is nil if the image's tag is none.
	version *version.Version
	// flagsErr says why the flags are not known.
	flagsErr error

	provider, kubeconfig, cloudConfig string
	leaseNamespace, lease             string
	discovery                         []string
	authoritative, scalesDown         bool
	leaderElect, dynamicResources     bool
	qps                               float64
	provisionTime                     time.Duration

	denied reading[[]right]
}

func findAutoscalers(deployments []appsv1.Deployment) []*autoscaler {
	const program = "cluster-autoscaler"
	var found []*autoscaler
	for i := range deployments {
		for _, container := range deployments[i].Spec.Template.Spec.Containers {
			image, _, _ := strings.Cut(container.Image, "@")
			image, tag, _ := strings.Cut(path.Base(image), ":")
			if image == program || (len(container.Command) > 0 && path.Base(container.Command[0]) == program) {
				a := &autoscaler{Deployment: &deployments[i]}
				a.version, _ = version.ParseGeneric(tag)
				a.flagsErr = a.readFlags(container)
				found = append(found, a)
			}
		}
	}
	return found
}

func (a *autoscaler) readFlags(container corev1.Container) error {
	flags := deployed.NewFlagSet()
	flags.StringVar(&a.provider, "cloud-provider", "gce", "")
	flags.StringVar(&a.kubeconfig, "kubeconfig", "", "")
	flags.StringVar(&a.cloudConfig, "cloud-config", "", "")
	flags.BoolVar(&a.authoritative, "clusterapi-cloud-config-authoritative", false, "")
	flags.StringArrayVar(&a.discovery, "node-group-auto-discovery", nil, "")
	flags.StringVar(&a.leaseNamespace, "namespace", "kube-system", "")
	flags.BoolVar(&a.leaderElect, "leader-elect", true, "")
	flags.StringVar(&a.lease, "leader-elect-resource-name", "cluster-autoscaler", "")
	flags.BoolVar(&a.scalesDown, "scale-down-enabled", true, "")
	flags.BoolVar(&a.dynamicResources, "enable-dynamic-resource-allocation", a.atLeast(35), "")
	flags.Float64Var(&a.qps, "kube-client-qps", 5, "")
	flags.DurationVar(&a.provisionTime, "max-node-provision-time", 15*time.Minute, "")
	return deployed.ParseFlags(flags, container)
}

func (a *autoscaler) object() object { return named(deploymentKind, a) }

func (a *autoscaler) serviceAccount() string {
	return cmp.Or(a.Spec.Template.Spec.ServiceAccountName, "default")
}

// atLeast takes an unknown version for the newest.
func (a *autoscaler) atLeast(minor uint) bool {
	return a.version == nil || a.version.AtLeast(version.MajorMinor(1, minor))
}

func (a *autoscaler) outdated() bool { return !a.atLeast(34) }

// filter is one value of --node-group-auto-discovery.
type filter struct {
	namespace, clusterName string
	labels                 labels.Set
}

func (a *autoscaler) filters() ([]filter, error) {
	var all []filter
	for _, spec := range a.discovery {
		malformed := fmt.Errorf("--node-group-auto-discovery is %.200q, and not like clusterapi:key=value,key=value", spec)
		pairs, ours := strings.CutPrefix(spec, "clusterapi:")
		if !ours || strings.Contains(pairs, ":") {
			return nil, malformed
		}
		f := filter{labels: labels.Set{}}
		for _, pair := range strings.FieldsFunc(pairs, func(r rune) bool { return r == ',' }) {
			switch key, value, _ := strings.Cut(pair, "="); {
			case strings.Count(pair, "=") != 1:
				return nil, malformed
			case key == "namespace":
				f.namespace = value
			case key == "clusterName":
				f.clusterName = value
			default:
				f.labels[key] = value
			}
		}
		all = append(all, f)
	}
	return all, nil
}

// watched returns the one namespace whose pools the autoscaler sees, or "" for all.
func (a *autoscaler) watched() string {
	filters, _ := a.filters()
	if i := slices.IndexFunc(filters, func(f filter) bool { return f.namespace != "" }); i >= 0 {
		return filters[i].namespace
	}
	return ""
}

// misses returns why the autoscaler does not scale a pool, or nothing.
func (a *autoscaler) misses(pool *survey.Pool) string {
	filters, err := a.filters()
	switch {
	case a.provider != "clusterapi":
		return fmt.Sprintf("--cloud-provider is %.64q, and not clusterapi", a.provider)
	case err != nil:
		return err.Error()
	case a.watched() != "" && a.watched() != pool.GetNamespace():
		return fmt.Sprintf("it watches only %.64q, the first namespace in --node-group-auto-discovery", a.watched())
	case len(filters) > 0 && !slices.ContainsFunc(filters, func(f filter) bool {
		return (f.namespace == "" || f.namespace == pool.GetNamespace()) && (f.clusterName == "" || f.clusterName == pool.ClusterName) &&
			labels.SelectorFromValidatedSet(f.labels).Matches(labels.Set(pool.GetLabels()))
	}):
		return fmt.Sprintf("--node-group-auto-discovery is %.200q", strings.Join(a.discovery, " "))
	}
	return ""
}

// autoscaledPools returns the pools that are meant for cluster-autoscaler.
func (s *snapshot) autoscaledPools() []*survey.Pool {
	return slices.DeleteFunc(slices.Clone(s.Pools), func(pool *survey.Pool) bool { return !autoscaled(pool) })
}

// poolsOf returns the pools that an autoscaler is known to scale.
func (s *snapshot) poolsOf(a *autoscaler) []*survey.Pool {
	return slices.DeleteFunc(s.autoscaledPools(), func(pool *survey.Pool) bool { return a.flagsErr != nil || a.misses(pool) != "" })
}

// scalersOf returns the autoscalers that are known to scale a pool.
func (s *snapshot) scalersOf(pool *survey.Pool) []*autoscaler {
	return slices.DeleteFunc(slices.Clone(s.autoscalers), func(a *autoscaler) bool { return a.flagsErr != nil || a.misses(pool) != "" })
}

// unknownScaler is the finding of a check that needs the autoscaler of a pool that has no known one.
func (s *snapshot) unknownScaler(pool *survey.Pool) finding {
	if s.deployments.err != nil {
		return s.unseen("cluster-autoscaler")
	}
	if i := slices.IndexFunc(s.autoscalers, func(a *autoscaler) bool { return a.flagsErr != nil }); i >= 0 {
		return s.autoscalers[i].object().unchecked("Its flags could not be read: %v.", s.autoscalers[i].flagsErr).
			fix("Give them as the container's args, or compare them with cluster-autoscaler.yaml of the release.")
	}
	return poolObject(pool).unchecked("No cluster-autoscaler in this cluster scales it, so there is none to check.").fix("See the other findings on the autoscaler.")
}
