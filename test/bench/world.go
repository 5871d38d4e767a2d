package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab"
)

const (
	// site names the namespace, the Cluster and the Secret.
	site     = "bench"
	username = "root"
	password = "not-a-secret"
	// patience ends a run that is stuck.
	patience = 15 * time.Minute
)

// provider is who looks after the PowerMachines.
type provider string

const (
	powerhost provider = "powerhost"
	baseline  provider = "baseline"
)

// world is a lab of its own with an adopted cluster, so that no figure depends on what ran before.
type world struct {
	provider  provider
	lab       *lab.Lab
	scheme    *runtime.Scheme
	client    client.Client
	kubelets  kubernetes.Interface
	manager   *manager
	apiServer endpoint
	seen      *timeline
	// idle is the baseline provider, in its world.
	idle  *baselineProvider
	hosts []*host
	// turn keeps two changes from competing for the processors.
	turn sync.Mutex
}

// inWorld runs measure in a new world, and ends that.
func inWorld(ctx context.Context, p provider, measure func(*world) error) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	w := &world{provider: p, scheme: runtime.NewScheme()}
	if w.lab, err = lab.Start(ctx, lab.Options{}); err != nil {
		return err
	}
	defer func() {
		cancel()
		for _, h := range w.hosts {
			h.close()
		}
		if err != nil {
			w.lab.KeepLogs()
			err = fmt.Errorf("%s: %w; the logs are in %s", p, err, w.lab.Dir)
		}
		err = errors.Join(err, w.lab.Stop())
	}()
	if err := w.start(ctx); err != nil {
		return err
	}
	return measure(w)
}

func (w *world) start(ctx context.Context) (err error) {
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, clusterv1.AddToScheme, infrav1.AddToScheme, controlplanev1.AddToScheme)
	if err := builder.AddToScheme(w.scheme); err != nil {
		return err
	}
	if w.client, err = client.New(w.lab.Config, client.Options{Scheme: w.scheme}); err != nil {
		return err
	}
	w.apiServer.url = strings.TrimSuffix(w.lab.Config.Host, "/")
	if w.apiServer.client, err = rest.HTTPClientFor(w.lab.Config); err != nil {
		return err
	}
	config := rest.CopyConfig(w.lab.Config)
	config.ContentType = runtime.ContentTypeProtobuf
	if w.kubelets, err = kubernetes.NewForConfig(config); err != nil {
		return err
	}
	if w.seen, err = watch(ctx, w.lab.Config, w.scheme); err != nil {
		return err
	}
	if w.manager, err = startManager(ctx, w.lab); err != nil {
		return err
	}
	if err := w.adopt(ctx); err != nil || w.provider == powerhost {
		return err
	}
	// The Cluster stays as our manager has set it up.
	w.manager.Stop()
	w.idle, err = startBaseline(ctx, w.lab.Config, w.scheme)
	return err
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: site, Name: name} }

func reference(group, kind, name string) clusterv1.ContractVersionedObjectReference {
	return clusterv1.ContractVersionedObjectReference{APIGroup: group, Kind: kind, Name: name}
}

func (w *world) create(ctx context.Context, objects ...client.Object) error {
	for _, object := range objects {
		if err := w.client.Create(ctx, object); err != nil {
			return fmt.Errorf("creating %T %s: %w", object, object.GetName(), err)
		}
	}
	return nil
}

func (w *world) adopt(ctx context.Context) error {
	cluster := &clusterv1.Cluster{ObjectMeta: named(site), Spec: clusterv1.ClusterSpec{
		InfrastructureRef: reference(infrav1.GroupVersion.Group, "PowerCluster", site),
		ControlPlaneRef:   reference(controlplanev1.GroupVersion.Group, controlplanev1.AdoptedControlPlaneKind, site),
	}}
	err := w.create(ctx,
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: site, Labels: map[string]string{controlplanev1.AdoptLocalClusterLabel: "true"}}},
		&corev1.Secret{ObjectMeta: named(site), StringData: map[string]string{"username": username, "password": password}},
		&controlplanev1.AdoptedControlPlane{ObjectMeta: named(site), Spec: controlplanev1.AdoptedControlPlaneSpec{Source: controlplanev1.SourceLocal}},
		&infrav1.PowerCluster{ObjectMeta: named(site)}, cluster)
	if err != nil {
		return err
	}
	return wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, patience, false, func(ctx context.Context) (bool, error) {
		err := w.client.Get(ctx, client.ObjectKeyFromObject(cluster), cluster)
		return conditions.IsTrue(cluster, clusterv1.ClusterRemoteConnectionProbeCondition), err
	})
}

// addPool makes a pool of no Machines, with a host of each of these kinds, and waits until all are known to sleep.
func (w *world) addPool(ctx context.Context, pool string, kinds ...kind) ([]*host, error) {
	template := &infrav1.PowerMachineTemplate{ObjectMeta: named(pool)}
	template.Spec.Template.Spec.HostSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"pool": pool}}
	objects := []client.Object{
		template,
		&clusterv1.MachineDeployment{ObjectMeta: named(pool), Spec: clusterv1.MachineDeploymentSpec{
			ClusterName: site, Replicas: new(int32(0)),
			Template: clusterv1.MachineTemplateSpec{Spec: clusterv1.MachineSpec{
				ClusterName: site, Bootstrap: clusterv1.Bootstrap{DataSecretName: new("")},
				InfrastructureRef: reference(infrav1.GroupVersion.Group, "PowerMachineTemplate", pool),
			}},
		}},
		&infrav1.PowerPool{ObjectMeta: named(pool), Spec: infrav1.PowerPoolSpec{TargetRef: infrav1.TargetReference{Kind: infrav1.MachineDeploymentKind, Name: pool}}},
	}
	first := len(w.hosts)
	for i, kind := range kinds {
		h, err := newHost(w.kubelets, fmt.Sprintf("%s-%04d", pool, i), pool, kind)
		if err != nil {
			return nil, err
		}
		w.hosts = append(w.hosts, h)
		if w.provider == baseline {
			w.idle.add(pool, h)
		} else {
			objects = append(objects, h.object)
		}
	}
	if err := w.create(ctx, objects...); err != nil {
		return nil, err
	}
	if w.provider == baseline {
		return w.hosts[first:], nil
	}
	return w.hosts[first:], w.seen.awaitFree(ctx, pool, len(kinds))
}

func (w *world) setReplicas(ctx context.Context, pool string, replicas int) error {
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas))
	return w.client.Patch(ctx, &clusterv1.MachineDeployment{ObjectMeta: named(pool)}, patch)
}

// scale returns how long it takes until the pool has exactly so many Machines, all Running.
func (w *world) scale(ctx context.Context, pool string, replicas int) (time.Duration, error) {
	began := time.Now()
	if err := w.setReplicas(ctx, pool, replicas); err != nil {
		return 0, err
	}
	err := w.seen.awaitRunning(ctx, pool, replicas)
	return time.Since(began), err
}

// pause waits for a time that belongs to the method of a stage.
func pause(ctx context.Context, span time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(span):
		return nil
	}
}
