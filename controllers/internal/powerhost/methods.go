package powerhost

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/methods"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/podrun"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/workload"
)

// credentials are a host's Secrets, read once for each configuration.
type credentials struct {
	configuration, devices string
	methods                *methods.Set
}

// observeCredentials reads the host's Secrets again if they, or its spec, have changed.
func (r *Reconciler) observeCredentials(ctx context.Context, v *view) error {
	names := v.host.Spec.Power.SecretNames()
	versions := []string{strconv.FormatInt(v.host.Generation, 10)}
	for _, name := range names {
		secret, err := r.Secrets.Metadata(ctx, v.host.Namespace, name)
		if err != nil {
			return err
		}
		versions = append(versions, secret.ResourceVersion)
		v.secrets = append(v.secrets, secret)
	}

	t := v.tracker
	if configuration := strings.Join(versions, "/"); configuration != t.credentials.configuration {
		secrets := methods.Secrets{}
		for _, name := range names {
			secret, err := objects.Find[corev1.Secret](ctx, r.Uncached, v.host.Namespace, name)
			if err != nil {
				return err
			}
			if secret != nil {
				secrets[name] = secret
			}
		}
		declared, err := json.Marshal(v.host.Spec.Power)
		if err != nil {
			return err
		}
		devices := fmt.Sprintf("%.8x", sha256.Sum256(declared))
		t.credentials = credentials{configuration: configuration, devices: devices, methods: methods.New(v.host, secrets, r.around(t))}
		t.monitor.ForgetFaults()
		t.joins.ForgetFaults()
		if v.snapshot.Calls = t.monitor.Calls(); v.snapshot.Join != nil {
			v.snapshot.Join.Calls = t.joins.Calls()
		}
	}
	set := t.credentials.methods
	v.snapshot.Devices = t.credentials.devices
	v.snapshot.Configuration, v.snapshot.ConfigurationFault, v.snapshot.Methods = t.credentials.configuration, set.Fault(), set.Methods().Abilities()
	return nil
}

func (r *Reconciler) around(t *tracker) methods.Surroundings {
	return methods.Surroundings{
		Drivers: r.Drivers, Lockouts: r.lockouts, Robot: &r.robot, Management: r.management, OnHostKey: t.monitor.LearnHostKey, Tally: r.Metrics,
		Workload: podrun.Workload{
			Image: r.AgentImage,
			Connect: func(ctx context.Context) (kubernetes.Interface, error) {
				if cluster := t.cluster.Load(); cluster != nil {
					return cluster.Clientset(ctx)
				}
				return nil, workload.ErrUnreachable
			},
		},
	}
}

// methods returns the host's power methods, with what its record has learned.
func (v *view) methods(record *infrav1.PowerHostRecordSpec) power.Methods {
	set := v.tracker.credentials.methods
	set.Learn(methods.LearnedFrom(*record))
	return set.Methods()
}
