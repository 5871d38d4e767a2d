package integration

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

const (
	gpu       = corev1.ResourceName("nvidia.com/gpu")
	labelsKey = "capacity.cluster-autoscaler.kubernetes.io/labels"
)

func resources(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
}

func offering(cpu, memory string) hostOption {
	return hardware(func(o *sim.Options) { o.Allocatable = resources(cpu, memory) })
}

func (s *site) addPowerPool(name, kind string, spec infrav1.PowerPoolSpec) *infrav1.PowerPool {
	s.t.Helper()
	spec.TargetRef = infrav1.TargetReference{Kind: kind, Name: poolName}
	powerPool := &infrav1.PowerPool{ObjectMeta: s.meta(name), Spec: spec}
	s.create(powerPool)
	return powerPool
}

func (s *site) poolStatus(name string) infrav1.PowerPoolStatus {
	if powerPool := get[infrav1.PowerPool](s, s.name, name); powerPool != nil {
		return powerPool.Status
	}
	return infrav1.PowerPoolStatus{}
}

func (s *site) poolReady(name string) string {
	return describe(s.poolStatus(name).Conditions, clusterv1.ReadyCondition)
}

func (s *site) templateStatus() infrav1.PowerMachineTemplateStatus {
	if template := get[infrav1.PowerMachineTemplate](s, s.name, poolName); template != nil {
		return template.Status
	}
	return infrav1.PowerMachineTemplateStatus{}
}

// capacity returns the template's capacity as the autoscaler reads it: as text.
func (s *site) capacity() map[corev1.ResourceName]string {
	texts := map[corev1.ResourceName]string{}
	for name, amount := range s.templateStatus().Capacity {
		texts[name] = amount.String()
	}
	return texts
}

func (s *site) deploymentAnnotations() map[string]string {
	return get[clusterv1.MachineDeployment](s, s.name, poolName).Annotations
}

func TestPoolKeepsItsAnnotationsAndStandInDevicesAndTakesThemAlong(t *testing.T) {
	s := newSite(t)
	h := s.newHost("a", offering("16", "64Gi")).boot()
	h.publishGPU()
	h.enrol()
	s.addPool(0)
	address, setLoad := s.serveLoad()
	setLoad(0.6)
	powerPool := s.addPowerPool("pool", infrav1.MachineDeploymentKind, infrav1.PowerPoolSpec{Scaling: infrav1.ScalingPolicy, Load: &infrav1.Load{
		Signals: []infrav1.Signal{{Prometheus: &infrav1.PrometheusSignal{
			Address: address, Query: "load", DownBelow: resource.MustParse("0.5"), UpAbove: resource.MustParse("0.8"),
		}}},
	}})
	s.waitRunning(1)
	s.Eventually(func() []infrav1.Reading {
		return ptr.Deref(s.poolStatus("pool").Policy, infrav1.PolicyStatus{}).Readings
	}).
		Should(ConsistOf(HaveField("Message", "query 1 is 0.6, between 0.5 and 0.8.")))

	s.change(powerPool, func() { powerPool.Spec.Scaling, powerPool.Spec.Load = infrav1.ScalingAutoscaler, nil })
	s.Eventually(s.capacity).Should(Equal(map[corev1.ResourceName]string{"cpu": "16", "memory": "64Gi", "pods": "110"}))
	s.Eventually(s.deploymentAnnotations).Should(And(
		HaveKeyWithValue(clusterv1.AutoscalerMaxSizeAnnotation, "1"), HaveKeyWithValue("capacity.cluster-autoscaler.kubernetes.io/dra-driver", draDriver)))
	s.Eventually(s.kubectl).WithArguments("get", "pp").WithPolling(time.Second).Should(MatchRegexp(`pool +workers +Autoscaler +1 +1 +1 +0 +0 +0 +0 +True`))
	s.Expect(s.standIns()).To(BeEmpty())

	s.scale(0)
	s.Eventually(s.standIns).Should(ConsistOf(HaveField("Spec", And(HaveField("Driver", draDriver), HaveField("Devices", HaveLen(1))))))
	first := s.standIns()[0]
	h.waitAsleep()
	s.waitRunning(0)
	s.Expect(s.standIns()).To(ConsistOf(HaveField("UID", first.UID)), "What the API server defaults must not have it written anew.")

	s.delete(powerPool)
	s.waitGone(powerPool)
	s.Expect(s.standIns()).To(BeEmpty())
	s.Eventually(s.deploymentAnnotations).ShouldNot(Or(HaveKey(clusterv1.AutoscalerMaxSizeAnnotation), HaveKey(labelsKey)))
}

// serveLoad stands in for Prometheus, with a value for each of the site's hosts. With none it is down.
func (s *site) serveLoad() (address string, set func(values ...float64)) {
	var answer atomic.Pointer[string]
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		series := ptr.Deref(answer.Load(), "")
		if series == "" {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"status":"success","data":{"resultType":"vector","result":[%s]}}`, series)
	}))
	s.atEnd(server.Close)
	return server.URL, func(values ...float64) {
		var series []string
		for i, value := range values {
			series = append(series, fmt.Sprintf(`{"metric":{"node":%q},"value":[%d,"%g"]}`, s.allHosts()[i].Name(), time.Now().Unix(), value))
		}
		answer.Store(new(strings.Join(series, ",")))
	}
}
