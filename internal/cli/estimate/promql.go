package estimate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
)

// The queries. Each selector ends with @, which stands for --match. A max by drops what is scraped twice.
const (
	resources = `resource=~"cpu|memory|nvidia_com_gpu|amd_com_gpu"`

	allocatable = `max by (node, resource) (kube_node_status_allocatable{` + resources + `@})`
	nodeCount   = `count(max by (node) (kube_node_status_allocatable{resource="cpu"@}))`
	addresses   = `max by (node, internal_ip) (kube_node_info{node!=""@})`
	controllers = `max by (node) (kube_node_role{role=~"control-plane|controlplane|master|etcd"@})`
	tainted     = `max by (node) (kube_node_spec_taint{effect=~"NoSchedule|NoExecute"@})`
	clusters    = `count by (cluster) (kube_node_status_allocatable{resource="cpu"@})`
	relabelled  = `count(kube_pod_container_resource_requests{exported_pod!=""@} or kube_pod_container_resource_requests{exported_namespace!=""@})`

	containers = `pod!="",container!="",container!="POD"@`
	podCPU     = `sum by (namespace, pod) (max by (namespace, pod, container) (rate(container_cpu_usage_seconds_total{` + containers + `}[5m])))`
	podMemory  = `sum by (namespace, pod) (max by (namespace, pod, container) (container_memory_working_set_bytes{` + containers + `}))`
	requests   = `sum by (namespace, pod, resource) (max by (namespace, pod, container, resource) (kube_pod_container_resource_requests{node!="",` + resources + `@}))`
	// podSizes is the greater of each pod's request and use.
	podSizes = `(max by (namespace, pod, resource) (label_replace(` + requests + `, "of", "request", "", "")` +
		` or label_replace(` + podCPU + `, "resource", "cpu", "", "") or label_replace(` + podMemory + `, "resource", "memory", "", ""))` +
		` unless on (namespace, pod) (kube_pod_status_phase{phase=~"Succeeded|Failed"@} == 1))`
	movablePods  = `sum by (resource) (` + podSizes + ` unless on (namespace, pod) kube_pod_owner{owner_kind=~"DaemonSet|Node"@})`
	daemonPods   = `sum by (resource) (` + podSizes + ` and on (namespace, pod) kube_pod_owner{owner_kind="DaemonSet"@})`
	measuredPods = `count(` + podCPU + `)`
	runningPods  = `count(max by (namespace, pod) (kube_pod_status_phase{phase="Running"@}) == 1)`

	// nodeCPU uses irate. Next to a gap rate finds too little idle time, which would pass for load.
	nodeCPU    = `sum by (instance, node, nodename) (1 - max by (instance, node, nodename, cpu) (irate(node_cpu_seconds_total{mode="idle"@}[5m])))`
	nodeMemory = `max by (instance, node, nodename) (node_memory_MemTotal_bytes{instance!=""@} - node_memory_MemAvailable_bytes{instance!=""@})`
)

// server is a Prometheus.
type server struct {
	api promv1.API
	// name has no password.
	name     string
	matchers string
	warned   bool
}

func connect(address string, match map[string]string) (*server, error) {
	parsed, err := url.Parse(address)
	if err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.Hostname() == "" {
		return nil, errors.New("--prometheus must be a URL such as http://localhost:9090")
	}
	s := &server{name: "Prometheus at " + parsed.Host}
	for _, label := range slices.Sorted(maps.Keys(match)) {
		if !model.LegacyValidation.IsValidLabelName(label) {
			return nil, fmt.Errorf("--match has %q, which is not the name of a label", label)
		}
		s.matchers += "," + label + "=" + strconv.Quote(match[label])
	}
	client, err := api.NewClient(api.Config{Address: address})
	s.api = promv1.NewAPI(client)
	return s, err
}

// ask returns the series of a query over a range, which may be one instant.
func (s *server) ask(ctx context.Context, query string, over promv1.Range) (model.Matrix, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	value, warnings, err := s.api.QueryRange(ctx, strings.ReplaceAll(query, "@", s.matchers), over)
	if failed, is := errors.AsType[*url.Error](err); is {
		return nil, fmt.Errorf("%s cannot be reached: %w", s.name, failed.Err)
	}
	matrix, is := value.(model.Matrix)
	if err != nil || !is {
		return nil, fmt.Errorf("%s did not answer the query: %s; check the login, and that the URL ends before /api/v1", s.name, plugin.Line(fmt.Sprintf("%.300v", err)))
	}
	s.warned = s.warned || slices.ContainsFunc(warnings, func(warning string) bool { return !strings.HasPrefix(warning, "PromQL info:") })
	return matrix, nil
}
