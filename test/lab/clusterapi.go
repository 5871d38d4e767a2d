package lab

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"path/filepath"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// clusterAPI installs and starts the core of Cluster API.
type clusterAPI struct {
	lab                     *Lab
	webhookPort, healthPort port
}

func newClusterAPI(ctx context.Context, l *Lab) (*clusterAPI, error) {
	c := &clusterAPI{lab: l}
	return c, l.reservePorts(ctx, &c.webhookPort, &c.healthPort)
}

func (c *clusterAPI) install(ctx context.Context) error {
	objects, err := c.lab.render(ctx, filepath.Join(c.lab.programs.path(clusterAPIConfig), "default"))
	if err != nil {
		return err
	}
	for _, object := range objects {
		c.redirectWebhooks(object.Object)
	}
	return c.lab.install(ctx, objects)
}

// redirectWebhooks points each admission or conversion webhook in a manifest at the local manager,
// since no Service can be reached in the lab.
func (c *clusterAPI) redirectWebhooks(node any) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			c.redirectWebhooks(item)
		}
	case map[string]any:
		clientConfig, _ := node["clientConfig"].(map[string]any)
		service, _ := clientConfig["service"].(map[string]any)
		if path, ok := service["path"].(string); ok {
			node["clientConfig"] = map[string]any{
				"url":      "https://" + c.webhookPort.address() + path,
				"caBundle": base64.StdEncoding.EncodeToString(c.lab.servingCert),
			}
			return
		}
		for _, value := range node {
			c.redirectWebhooks(value)
		}
	}
}

func (c *clusterAPI) start(ctx context.Context) error {
	if err := await(ctx, c.hasRights); err != nil {
		return err
	}
	kubeconfig, err := c.lab.serviceAccountKubeconfig(ctx, "capi-system", "capi-manager")
	if err != nil {
		return err
	}
	_, err = c.lab.run(ctx, command{name: "cluster-api", path: c.lab.programs.path(clusterAPIProgram), args: []string{
		"--kubeconfig=" + kubeconfig,
		// The one server here that listens on every interface: it has no flag for an address.
		"--webhook-port=" + c.webhookPort.String(),
		"--webhook-cert-dir=" + c.lab.statePath(),
		"--health-addr=" + c.healthPort.address(),
		"--diagnostics-address=0",
		"--machine-concurrency=200",
		"--kube-api-qps=500",
		"--kube-api-burst=1000",
		"--clustercache-client-qps=200",
		"--clustercache-client-burst=400",
	}}, c.lab.answers("http://"+c.healthPort.address()+"/readyz"))
	return err
}

// hasRights probes for kube-controller-manager to have filled the role that the manager runs under.
func (c *clusterAPI) hasRights(ctx context.Context) error {
	role, err := c.lab.client.RbacV1().ClusterRoles().Get(ctx, "capi-aggregated-manager-role", metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("reading the manager's ClusterRole: %w", err)
	}
	if len(role.Rules) == 0 {
		return errors.New("the manager's ClusterRole has not been aggregated")
	}
	return nil
}
