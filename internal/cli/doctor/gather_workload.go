package doctor

import (
	"context"
	"errors"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	capisecret "sigs.k8s.io/cluster-api/util/secret"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/kubeconfig"
)

var longhornReplicas = schema.GroupVersionKind{Group: "longhorn.io", Version: "v1beta2", Kind: "ReplicaList"}

// workloads reads each Cluster's own cluster, all at once so that those that do not answer cost one timeout.
func (g gatherer) workloads(ctx context.Context, s *snapshot) {
	// Whoever may not read it learns less of where each cluster is.
	ownUID, _ := clusterUID(ctx, g.client)
	// The user's rights are likely to reach further than those of the kubeconfig.
	own := sync.OnceValue(func() *workload { return readWorkload(ctx, g.client) })
	var all sync.WaitGroup
	for _, c := range s.clusters {
		all.Go(func() {
			c.kubeconfig = g.secret(ctx, client.ObjectKey{Namespace: c.Namespace, Name: capisecret.Name(c.Name, capisecret.Kubeconfig)})
			theirs, config, uid, err := g.reach(ctx, c)
			c.place = placeOf(c, uid, ownUID)
			if c.denied.err = err; err == nil {
				c.denied = denied(ctx, s.kubeconfigRights(c), askSelf(theirs))
			}
			switch {
			case c.place == here:
				c.workload, c.version = own(), s.version
			case err == nil:
				c.workload, c.version = readWorkload(ctx, theirs), g.version(config)
			default:
				c.workload, c.version.err = &workload{}, err
				c.workload.nodes.err, c.workload.dns.err, c.workload.volumes.err, c.workload.replicas.err, c.workload.metrics.err = err, err, err, err, err
			}
		})
	}
	all.Wait()
}

func (c *cluster) adoptsLocal() bool {
	return c.adopted != nil && c.adopted.Spec.Source == controlplanev1.SourceLocal &&
		conditions.GetReason(c.adopted, clusterv1.AvailableCondition) != controlplanev1.WrongClusterReason
}

func placeOf(c *cluster, uid, ownUID string) place {
	if uid == "" && c.adopted != nil {
		uid = c.adopted.Annotations[controlplanev1.ClusterUIDAnnotation]
	}
	switch {
	case c.adoptsLocal(), uid != "" && uid == ownUID:
		return here
	case uid != "" && ownUID != "":
		return elsewhere
	}
	return somewhere
}

// reach connects with a Cluster's kubeconfig, and returns its cluster's UID if it may read that.
func (g gatherer) reach(ctx context.Context, c *cluster) (theirs client.Client, config *rest.Config, uid string, err error) {
	if c.kubeconfig.err != nil {
		return nil, nil, "", c.kubeconfig.err
	}
	if c.kubeconfig.value == nil {
		return nil, nil, "", errors.New("the cluster has no kubeconfig Secret")
	}
	if config, err = restConfig(c.kubeconfig.value); err != nil {
		return nil, nil, "", fmt.Errorf("the cluster's kubeconfig %w", err)
	}
	if c.adoptsLocal() {
		// Its address may be one that only pods reach.
		token := config.BearerToken
		config = rest.AnonymousClientConfig(g.config)
		config.BearerToken = token
	}
	config.QPS, config.Burst, config.Timeout, config.UserAgent = g.config.QPS, g.config.Burst, g.config.Timeout, g.config.UserAgent
	if theirs, err = g.connect(config); err != nil {
		return nil, nil, "", errors.New("the server, certificates or key of the cluster's kubeconfig cannot be used")
	}
	if uid, err = clusterUID(ctx, theirs); err != nil && !apierrors.IsForbidden(err) {
		return nil, nil, "", fmt.Errorf("connecting from this machine with the cluster's kubeconfig: %w", err)
	}
	return theirs, config, uid, nil
}

// restConfig reads a kubeconfig Secret. Its error follows "the kubeconfig", and quotes nothing of it.
func restConfig(secret *corev1.Secret) (*rest.Config, error) {
	data := secret.Data[capisecret.KubeconfigDataName]
	if len(data) == 0 {
		return nil, fmt.Errorf("is not under the key %q", capisecret.KubeconfigDataName)
	}
	config, err := kubeconfig.SelfContained(data)
	if err != nil {
		return nil, err
	}
	usable, err := clientcmd.NewDefaultClientConfig(*config, nil).ClientConfig()
	if err != nil {
		return nil, errors.New("has no server, or credentials that do not go together")
	}
	return usable, nil
}

func clusterUID(ctx context.Context, reader client.Reader) (string, error) {
	var system corev1.Namespace
	err := reader.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &system)
	return string(system.UID), err
}

func readWorkload(ctx context.Context, reader client.Client) *workload {
	var (
		w        workload
		nodes    corev1.NodeList
		dns      corev1.PodList
		volumes  corev1.PersistentVolumeList
		replicas unstructured.UnstructuredList
	)
	w.nodes.err = reader.List(ctx, &nodes)
	// Pods and not their Deployment, which the kubeconfig has no right to read. CoreDNS keeps the label of kube-dns.
	w.dns.err = reader.List(ctx, &dns, client.InNamespace(metav1.NamespaceSystem), client.MatchingLabels{"k8s-app": "kube-dns"})
	w.volumes.err = reader.List(ctx, &volumes)
	w.nodes.value, w.dns.value, w.volumes.value = nodes.Items, dns.Items, volumes.Items

	w.metrics.value, w.metrics.err = plugin.ServesMetrics(reader.RESTMapper())

	replicas.SetGroupVersionKind(longhornReplicas)
	if err := reader.List(ctx, &replicas); !meta.IsNoMatchError(err) {
		w.replicas.err = err
	}
	for _, item := range replicas.Items {
		var r replica
		r.volume, _, _ = unstructured.NestedString(item.Object, "spec", "volumeName")
		r.node, _, _ = unstructured.NestedString(item.Object, "spec", "nodeID")
		// A replica without a Node has yet to be placed, and holds nothing.
		if r.node != "" {
			w.replicas.value = append(w.replicas.value, r)
		}
	}
	return &w
}
