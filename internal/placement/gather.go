package placement

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// nodesAsked is for how many Nodes the pods are listed one by one.
const nodesAsked = 20

// gatherer fills a Cluster, and stops at its first error. Its reader must have no cache, which would keep every pod from then on.
type gatherer struct {
	Cluster
	reader client.Reader
	err    error
}

// Gather reads a workload cluster.
func Gather(ctx context.Context, workload client.Reader) (*Cluster, error) {
	g := &gatherer{reader: workload}
	nodes, budgets := &corev1.NodeList{}, &policyv1.PodDisruptionBudgetList{}
	g.list(ctx, "Nodes", nodes)
	g.addPods(ctx)
	g.list(ctx, "PodDisruptionBudgets", budgets)
	g.Nodes, g.Budgets = nodes.Items, budgets.Items
	return g.complete(ctx)
}

// GatherFor reads only what tells where some pods could run, and the pods of the Nodes that they might be about to get.
func GatherFor(ctx context.Context, workload client.Reader, nodes []corev1.Node, waiting []corev1.Pod, fresh []string) (*Cluster, error) {
	g := &gatherer{reader: workload, Cluster: Cluster{Nodes: nodes}}
	if len(fresh) > nodesAsked {
		g.addPods(ctx)
	} else {
		for _, node := range fresh {
			g.addPods(ctx, fields.OneTermEqualSelector("spec.nodeName", node))
		}
	}
	read := sets.New[types.UID]()
	for i := range g.Pods {
		read.Insert(g.Pods[i].UID)
	}
	g.Pods = append(g.Pods, slices.DeleteFunc(slices.Clone(waiting), func(pod corev1.Pod) bool { return read.Has(pod.UID) })...)
	return g.complete(ctx)
}

func (g *gatherer) addPods(ctx context.Context, selectors ...fields.Selector) {
	pods := &corev1.PodList{}
	g.list(ctx, "pods", pods, client.MatchingFieldsSelector{Selector: fields.AndSelectors(append(selectors,
		fields.OneTermNotEqualSelector("status.phase", string(corev1.PodSucceeded)),
		fields.OneTermNotEqualSelector("status.phase", string(corev1.PodFailed)),
	)...)})
	if g.Pods == nil {
		g.Pods = pods.Items
	} else {
		g.Pods = append(g.Pods, pods.Items...)
	}
}

// complete adds what the pods refer to, and the DaemonSets.
func (g *gatherer) complete(ctx context.Context) (*Cluster, error) {
	var (
		claims         corev1.PersistentVolumeClaimList
		volumes        corev1.PersistentVolumeList
		storageClasses storagev1.StorageClassList
		deviceClaims   resourcev1.ResourceClaimList
		deviceClasses  resourcev1.DeviceClassList
		daemonSets     appsv1.DaemonSetList
		mounts, claim  bool
	)
	for i := range g.Pods {
		spec := &g.Pods[i].Spec
		mounts = mounts || slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil || v.Ephemeral != nil })
		claim = claim || len(spec.ResourceClaims) > 0
	}
	if mounts {
		g.list(ctx, "PersistentVolumeClaims", &claims)
		g.list(ctx, "PersistentVolumes", &volumes)
		g.listIfServed(ctx, "StorageClasses", &storageClasses)
	}
	if claim {
		g.listIfServed(ctx, "ResourceClaims", &deviceClaims)
		g.listIfServed(ctx, "DeviceClasses", &deviceClasses)
	}
	g.listIfServed(ctx, "DaemonSets", &daemonSets)
	if g.err != nil {
		return nil, g.err
	}
	g.Claims, g.Volumes, g.StorageClasses = claims.Items, volumes.Items, storageClasses.Items
	g.DeviceClaims, g.DeviceClasses, g.DaemonSets = deviceClaims.Items, deviceClasses.Items, daemonSets.Items
	return &g.Cluster, nil
}

func (g *gatherer) list(ctx context.Context, name string, list client.ObjectList, options ...client.ListOption) {
	if g.err != nil {
		return
	}
	if err := g.reader.List(ctx, list, options...); err != nil {
		g.err = fmt.Errorf("listing the cluster's %s: %w", name, err)
	}
}

// listIfServed is for a kind that bears only on wakes. A drain must not fail for want of it, and doctor names a missing right.
func (g *gatherer) listIfServed(ctx context.Context, name string, list client.ObjectList) {
	if g.err != nil {
		return
	}
	if g.list(ctx, name, list); apierrors.IsForbidden(g.err) || meta.IsNoMatchError(g.err) {
		g.err = nil
	}
}
