package integration

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// diagnosis is what the doctor prints as JSON.
type diagnosis struct {
	Findings []struct {
		Check, Severity, Cause, Command string
		Object                          struct{ Kind, Name string }
	}
	status int
}

func (s *site) doctor(args ...string) diagnosis {
	s.t.Helper()
	run := s.tryPlugin("", append([]string{"doctor", "--output=json"}, args...)...)
	s.Expect(run.stdout).NotTo(ContainSubstring(password))
	d := diagnosis{status: run.status}
	s.Expect(json.Unmarshal([]byte(run.stdout), &d)).To(Succeed(), run.stderr)
	return d
}

// lines returns each finding as "Severity check Kind/name: cause".
func (d diagnosis) lines() []string {
	var lines []string
	for _, f := range d.Findings {
		lines = append(lines, f.Severity+" "+f.Check+" "+f.Object.Kind+"/"+f.Object.Name+": "+f.Cause)
	}
	return lines
}

// applyShipped applies a manifest of the project to the site, after the replacements.
func (s *site) applyShipped(file string, replacements ...string) {
	s.t.Helper()
	text, err := os.ReadFile("../../" + file)
	s.Expect(err).NotTo(HaveOccurred())
	for pair := range slices.Chunk(replacements, 2) {
		s.Expect(string(text)).To(ContainSubstring(pair[0]), "%s has changed", file)
	}
	manifest := strings.NewReplacer(append(replacements, "${CLUSTER_NAME}", clusterName, "${NAMESPACE:=default}", s.name)...).Replace(string(text))
	_, err = theLab.Kubectl(s.ctx, regexp.MustCompile(`\$\{\w+:=([^}]*)\}`).ReplaceAllString(manifest, "$1"), "--namespace", s.name, "apply", "--filename=-")
	s.Expect(err).NotTo(HaveOccurred())
}

// plantManager applies the manager's Deployment, without a pod, in the site's namespace. The plugin
// looks for one in all namespaces, so its --namespace keeps other sites from taking it for theirs.
func (s *site) plantManager(reconciles string, replacements ...string) {
	s.t.Helper()
	s.applyShipped("config/manager/manager.yaml", append(replacements, "namespace: system", "namespace: "+s.name,
		"control-plane: controller-manager", clusterv1.ProviderNameLabel+": infrastructure-powerhost",
		"replicas: 1", "replicas: 0", "--leader-elect", "--namespace="+reconciles)...)
}

func TestDoctorFindsAHealthySiteHealthyAndNamesEachPlantedFault(t *testing.T) {
	const pool = "home-workers"
	s := newBareSite(t)
	h := s.runningHost("a")
	s.applyShipped("templates/cluster-template.yaml", "${KUBERNETES_VERSION/#v/version: v}", "")
	s.waitRunning(1)
	findings := func() []string { return s.doctor().lines() }
	eventually := func() AsyncAssertion { return s.Eventually(findings).WithPolling(2 * time.Second) }

	// The lab runs Cluster API and the manager outside the cluster.
	healthy := HaveEach(MatchRegexp(`^Unchecked (cluster-api|manager|manager-network|manager-placement) `))
	eventually().Should(healthy)
	s.Expect(s.plugin("doctor")).To(ContainSubstring("27 of 31 checks passed in namespace " + s.name))

	// Someone who may read only this namespace is told what that leaves open.
	s.create(&rbacv1.RoleBinding{
		ObjectMeta: s.meta("tenant"), Subjects: []rbacv1.Subject{{Kind: "User", Name: s.name}}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
	})
	s.Eventually(func() []string { return s.doctor("--as", s.name).lines() }).WithPolling(2 * time.Second).
		Should(And(HaveEach(HavePrefix("Unchecked ")), ContainElement(MatchRegexp(`^Unchecked storage .*forbidden`))))
	s.Expect(s.doctor("--as", s.name, "--strict").status).To(Equal(1))

	// Each Deployment's pods are kept to this site's host.
	onHost := "site: " + s.name
	s.plantManager(s.name, "kubernetes.io/os: linux", onHost, "hostNetwork: true", "hostNetwork: false")
	const role = "doctor-cluster-autoscaler"
	s.applyShipped("templates/cluster-autoscaler.yaml", "powerhost-cluster-autoscaler", role, "replicas: 1", "replicas: 0", "kubernetes.io/os: linux", onHost,
		"operator: DoesNotExist", "operator: Exists", "[powermachinetemplates]", "[dockermachinetemplates]", "resourceclaims, ", "",
		"--kube-client-qps=50", "--scale-down-enabled=false")
	t.Cleanup(func() { s.kubectl("delete", "clusterrole,clusterrolebinding", role) })
	s.kubectl("patch", "machinedeployment", pool, "--type=merge", "--patch",
		`{"metadata":{"annotations":{"`+clusterv1.AutoscalerMaxSizeAnnotation+`":"5"}},"spec":{"rollout":{"strategy":{"rollingUpdate":{"maxSurge":1,"maxUnavailable":0}}}}}`)
	s.kubectl("patch", "machinehealthcheck", pool, "--type=merge", "--patch", `{"spec":{"checks":{"nodeStartupTimeoutSeconds":600},"remediation":null}}`)
	s.create(&clusterv1.MachineDeployment{ObjectMeta: s.meta("gpu"), Spec: clusterv1.MachineDeploymentSpec{
		ClusterName: clusterName, Replicas: new(int32), Template: s.machineTemplate("gpu"),
	}})
	s.create(&infrav1.PowerPool{ObjectMeta: s.meta("orphan"), Spec: infrav1.PowerPoolSpec{TargetRef: infrav1.TargetReference{Kind: "MachineDeployment", Name: "gone"}}})
	s.addSiteVolume()
	s.setSecret("ssh", map[string]string{"password": password})
	h.edit(func(host *infrav1.PowerHost) { host.Spec.Power.WakeOnLAN.BroadcastAddress = "" })

	eventually().Should(ContainElements(
		MatchRegexp(`^Error manager Deployment/controller-manager: .*scaled to zero`),
		HavePrefix("Error manager-network PowerHost/"+h.Name()),
		HavePrefix("Error manager-placement Deployment/controller-manager"),
		MatchRegexp(`^Error credentials PowerHost/.*"username"`),
		MatchRegexp(`^Error pool-hosts MachineDeployment/gpu: .*pool=gpu`),
		MatchRegexp(`^Error pool-size MachineDeployment/home-workers: .*max-size is 5`),
		MatchRegexp(`^Error power-pool PowerPool/orphan: .*TargetNotFound`),
		HavePrefix("Error rollout MachineDeployment/home-workers"),
		MatchRegexp(`^Warning health-check MachineHealthCheck/home-workers: .*600 seconds`),
		MatchRegexp(`^Warning health-check MachineHealthCheck/home-workers: .*replace them all`),
		HavePrefix("Error autoscaler Deployment/cluster-autoscaler"),
		MatchRegexp(`^Warning autoscaler-flags .*--scale-down-enabled`),
		MatchRegexp(`^Error autoscaler-rights .* may not: list, watch powermachinetemplates\S+ in `+s.name+`; list, watch resourceclaims\S+\.$`),
		HavePrefix("Error autoscaler-placement Deployment/cluster-autoscaler"),
		MatchRegexp(`^Warning storage PowerHost/.*/data`),
	))

	// Its commands work as they are printed.
	sick := s.doctor()
	s.Expect(sick.status).To(Equal(1))
	mended := regexp.MustCompile(`^(manager-network|manager-placement|autoscaler-placement|pool-size|rollout|health-check)$`)
	for _, f := range sick.Findings {
		if mended.MatchString(f.Check) {
			s.kubectl(strings.Fields(strings.ReplaceAll(f.Command, "'", ""))[1:]...)
		}
	}
	s.Expect(s.doctor().Findings).NotTo(ContainElement(HaveField("Check", MatchRegexp(mended.String()))))

	// A kubeconfig of the user's is used as it is, and here may do nothing.
	s.setSecret("ssh", map[string]string{"username": "root", "password": password})
	s.create(&corev1.ServiceAccount{ObjectMeta: s.meta("weak")})
	weak := strings.TrimSpace(s.kubectl("create", "token", "weak"))
	config, err := clientcmd.LoadFromFile(theLab.Kubeconfig)
	s.Expect(err).NotTo(HaveOccurred())
	*config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo] = clientcmdapi.AuthInfo{Token: weak}
	data, err := clientcmd.Write(*config)
	s.Expect(err).NotTo(HaveOccurred())
	s.setSecret("weak-kubeconfig", map[string]string{"value": string(data)})
	s.create(&clusterv1.Cluster{ObjectMeta: s.meta("weak"), Spec: clusterv1.ClusterSpec{InfrastructureRef: infraRef("PowerCluster", "weak")}})
	s.Expect(findings()).To(And(Not(ContainElement(ContainSubstring(weak))), ContainElements(
		MatchRegexp(`^Error cluster Cluster/weak: .*PowerCluster weak does not exist`),
		MatchRegexp(`^Error kubeconfig Secret/weak-kubeconfig: .*label`),
		MatchRegexp(`^Error kubeconfig-rights Cluster/weak: .*create pods/eviction`),
	)))
}

// addSiteVolume binds a claim of the site to a volume that only its host can mount.
func (s *site) addSiteVolume() {
	s.t.Helper()
	size, modes := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	s.create(&corev1.PersistentVolumeClaim{ObjectMeta: s.meta("data"), Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: modes, VolumeName: s.name, Resources: corev1.VolumeResourceRequirements{Requests: size},
	}})
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: s.name}, Spec: corev1.PersistentVolumeSpec{
		AccessModes: modes, Capacity: size, ClaimRef: &corev1.ObjectReference{Namespace: s.name, Name: "data"},
		PersistentVolumeSource: corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/data"}},
		NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "site", Operator: corev1.NodeSelectorOpIn, Values: []string{s.name}}},
		}}}},
	}}
	s.create(volume)
	s.t.Cleanup(func() { s.delete(volume) })
}
