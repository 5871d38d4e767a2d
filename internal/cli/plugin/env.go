// Package plugin is what the subcommands of kubectl powerhost share.
package plugin

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/kubernetes"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/version"
)

// FieldOwner must not start with "kubectl": Flux removes what such a manager has written.
const FieldOwner = client.FieldOwner("powerhost-plugin")

// Scheme knows the kinds of Kubernetes, Cluster API and this provider.
var Scheme = runtime.NewScheme()

func init() {
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, clusterv1.AddToScheme, infrav1.AddToScheme, controlplanev1.AddToScheme)
	utilruntime.Must(builder.AddToScheme(Scheme))
}

// Env is a command's streams, and the cluster that its flags name.
type Env struct {
	genericiooptions.IOStreams
	Flags *genericclioptions.ConfigFlags
}

// NewEnv returns an Env whose Flags have yet to be added to a command.
func NewEnv(streams genericiooptions.IOStreams) *Env {
	flags := genericclioptions.NewConfigFlags(true)
	// --cluster names a Cluster of Cluster API here. A context names one of the kubeconfig.
	flags.ClusterName = nil
	return &Env{IOStreams: streams, Flags: flags}
}

// Namespace returns the namespace of the flags or of the context, and whether a flag named it.
func (e *Env) Namespace() (namespace string, explicit bool, err error) {
	return e.Flags.ToRawKubeConfigLoader().Namespace()
}

// Config returns how to reach the cluster. Without a kubeconfig that is an
// error: kubectl's fallback to localhost:8080 only ever confuses.
func (e *Env) Config() (*rest.Config, error) {
	config, err := e.Flags.ToRESTConfig()
	if clientcmd.IsEmptyConfig(err) || (err == nil && e.unconfigured(config)) {
		return nil, errors.New("no cluster is configured; set KUBECONFIG, or pass --kubeconfig")
	}
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config = rest.CopyConfig(config)
	config.QPS, config.Burst, config.UserAgent = 50, 100, "kubectl-powerhost/"+version.Get()
	config.WarningHandler = rest.NewWarningWriter(e.ErrOut, rest.WarningWriterOptions{Deduplicate: true})
	return config, nil
}

func (e *Env) unconfigured(config *rest.Config) bool {
	raw, err := e.Flags.ToRawKubeConfigLoader().RawConfig()
	return err == nil && raw.CurrentContext == "" && *e.Flags.Context == "" && *e.Flags.APIServer == "" && config.Host == clientcmd.ClusterDefaults.Server
}

// Client returns a client that reads from the API server, with no cache.
func (e *Env) Client() (client.WithWatch, error) {
	config, err := e.Config()
	if err != nil {
		return nil, err
	}
	return client.NewWithWatch(config, client.Options{Scheme: Scheme})
}

// Clientset returns a client for what the other cannot do, such as discovery and logs.
func (e *Env) Clientset() (kubernetes.Interface, error) {
	config, err := e.Config()
	if err != nil {
		return nil, err
	}
	return kubernetes.NewForConfig(config)
}
