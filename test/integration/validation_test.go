package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestBadInputIsRefusedOnApplyWithTheFieldNamed(t *testing.T) {
	t.Parallel()
	const (
		infra = "apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1\nmetadata: {name: bad, namespace: default}\n"
		wake  = `wakeOnLAN: {macAddress: "00:11:22:33:44:55"}`
		login = `ssh: {credentialsRef: {name: ssh}}`
		bmc   = `ipmi: {address: 192.0.2.2, credentialsRef: {name: bmc}}`
	)
	powerHost := func(spec, power string) string {
		return fmt.Sprintf("%skind: PowerHost\nspec: {clusterName: home, %s power: {%s}}", infra, spec, power)
	}
	withPower := func(power string) string { return powerHost("address: 192.0.2.1,", power) }
	withMAC := func(mac string) string { return withPower(fmt.Sprintf("wakeOnLAN: {macAddress: %q}, %s", mac, login)) }
	adopted := func(spec string) string {
		return "apiVersion: controlplane.cluster.x-k8s.io/v1alpha1\nkind: AdoptedControlPlane\nmetadata: {name: bad, namespace: default}\nspec: " + spec
	}
	withTLS := func(tls string) string {
		return withPower(`redfish: {address: bmc.example, credentialsRef: {name: bmc}, tls: {` + tls + `}}`)
	}
	withHTTP := func(fields string) string { return withPower(login + `, http: {` + fields + `}`) }
	powerPool := func(spec string) string {
		return infra + "kind: PowerPool\nspec: {targetRef: {kind: MachineDeployment, name: a}, " + spec + "}"
	}
	withSignal := func(signal string) string { return powerPool("scaling: Policy, load: {signals: [{" + signal + "}]}") }
	withQuery := func(fields string) string {
		return withSignal(`prometheus: {address: "http://a:9090", query: up, ` + fields + `}`)
	}
	withWindow := func(start, zone string) string {
		return powerPool(fmt.Sprintf(`scaling: Autoscaler, schedules: [{start: %q, end: "0 19 * * *", timeZone: %q, replicas: 6}]`, start, zone))
	}
	limit := func(spec string) string { return infra + "kind: PowerLimit\nspec: {clusterName: home, " + spec + "}" }
	when := func(trigger string) string { return limit("maxAwakeHosts: 1, when: {" + trigger + "}") }
	withUPS := func(address string) string { return when(fmt.Sprintf("ups: {address: %q, name: ups}", address)) }
	const upsField = "spec.when.ups.address"
	const cpu = "resource: {name: cpu, downBelowPercent: 30, upAbovePercent: 75}"
	const macField = "spec.power.wakeOnLAN.macAddress"

	for name, test := range map[string]struct{ manifest, field string }{
		"nothing wrong":               {withPower(wake + "," + login), ""},
		"an IPv6 address":             {powerHost(`address: "2001:db8::1",`, wake+","+login), ""},
		"a DNS name":                  {powerHost(`address: gpu-1.example.com,`, wake+","+login), ""},
		"a short MAC":                 {withMAC("00:11:22:33:44"), macField},
		"a long MAC":                  {withMAC("00:11:22:33:44:55:66:77"), macField},
		"a MAC that is not hex":       {withMAC("00:11:22:33:44:gg"), macField},
		"mixed separators":            {withMAC("00:11-22:33-44:55"), macField},
		"an empty MAC":                {withMAC(""), macField},
		"a MAC with a line end":       {withMAC("001122334455\n"), macField},
		"port 0":                      {withPower(`wakeOnLAN: {macAddress: "001122334455", port: 0},` + login), "spec.power.wakeOnLAN.port"},
		"port 65536":                  {withPower(wake + `, ssh: {port: 65536, credentialsRef: {name: ssh}}`), "spec.power.ssh.port"},
		"a broadcast prefix":          {withPower(`wakeOnLAN: {macAddress: "001122334455", broadcastAddress: 192.0.2.0/24},` + login), "spec.power.wakeOnLAN.broadcastAddress"},
		"no way to wake":              {withPower(login), "spec.power: Invalid value: \"object\": the host needs a way to wake: wakeOnLAN"},
		"no way to sleep":             {withPower(wake), "spec.power: Invalid value: \"object\": the host needs a way to sleep: ssh"},
		"no credentials":              {withPower(wake + ", ssh: {}"), "spec.power.ssh.credentialsRef"},
		"a fingerprint as key":        {withPower(wake + `, ssh: {credentialsRef: {name: ssh}, hostKey: "SHA256:abc"}`), "spec.power.ssh.hostKey"},
		"an address with a port":      {powerHost(`address: "192.0.2.1:22",`, wake+","+login), "spec.address"},
		"an impossible address":       {powerHost(`address: 192.0.2.300,`, wake+","+login), "spec.address"},
		"an unknown mode":             {powerHost(`address: a, mode: Sometimes,`, wake+","+login), "spec.mode"},
		"a negative timeout":          {powerHost(`address: a, timeouts: {idleSeconds: -1},`, wake+","+login), "spec.timeouts.idleSeconds"},
		"a member to join":            {powerHost("address: a, join: {},", wake+","+login), "spec.clusterName"},
		"neither member nor to join":  {strings.Replace(withPower(bmc), "clusterName: home,", "", 1), "spec.clusterName"},
		"a join without SSH":          {strings.Replace(withPower(bmc), "clusterName: home,", "join: {},", 1), "spec.join"},
		"a BMC alone":                 {withPower(bmc + ", forceOff: AfterTimeout"), ""},
		"a node pod":                  {withPower(wake + ", nodePod: {}"), ""},
		"a job for both":              {withPower("job: {podTemplateRef: {name: a}}"), ""},
		"a job that only sleeps":      {withPower("job: {podTemplateRef: {name: a}, actions: [Sleep]}"), "a way to wake"},
		"force without a device":      {withPower(wake + "," + login + ", forceOff: AfterTimeout"), "spec.power.forceOff"},
		"suspend by a BMC":            {powerHost("address: a, sleepState: Suspend,", wake+","+bmc), "spec.sleepState"},
		"resume by a BMC":             {powerHost("address: a, sleepState: Suspend,", login+","+bmc), "spec.sleepState"},
		"hibernate with a BMC":        {powerHost("address: a, sleepState: Hibernate,", login+","+bmc), ""},
		"a relay of no Nodes":         {withPower(`wakeOnLAN: {macAddress: "001122334455", relay: {nodeSelector: {}}},` + login), "spec.power.wakeOnLAN.relay.nodeSelector"},
		"a password in a URL":         {withPower(`redfish: {address: "https://a:b@bmc", credentialsRef: {name: bmc}}`), "spec.power.redfish.address"},
		"a SHA-1 fingerprint":         {withTLS("fingerprint: " + strings.Repeat("ab", 20)), "spec.power.redfish.tls.fingerprint"},
		"openssl's fingerprint":       {withTLS(`fingerprint: "sha256 Fingerprint=` + strings.Repeat("AB:", 31) + `AB"`), ""},
		"a pin that is skipped":       {withTLS("verification: InsecureSkip, fingerprint: " + strings.Repeat("ab", 32)), "spec.power.redfish.tls"},
		"a plug that stays on":        {withHTTP(`device: Plug, powerOn: {url: "http://a/on"}`), "spec.power.http.powerOff"},
		"a URL without a scheme":      {withHTTP(`device: Machine, powerOn: {url: "a/on"}`), "spec.power.http.powerOn.url"},
		"a Secret that is not used":   {withHTTP(`device: Machine, powerOn: {url: "http://a/on"}, credentialsRef: {name: a}`), "spec.power.http"},
		"no wakes":                    {infra + "kind: PowerCluster\nspec: {wakesPerMinute: 0}", "spec.wakesPerMinute"},
		"a template for one ID":       {infra + "kind: PowerMachineTemplate\nspec: {template: {spec: {providerID: x}}}", "spec.template.spec.providerID"},
		"half an endpoint":            {infra + "kind: PowerCluster\nspec: {controlPlaneEndpoint: {host: a}}", "spec.controlPlaneEndpoint"},
		"a cluster template":          {infra + "kind: PowerClusterTemplate\nspec: {template: {spec: {}}}", ""},
		"a resource signal":           {withSignal(cpu), ""},
		"a query":                     {withQuery(`downBelow: "0.5", upAbove: 2`), ""},
		"a schedule":                  {withWindow("0,30 8-10/2 * jan-NOV 1-5,7,sat", "Europe/Warsaw"), ""},
		"percentages out of order":    {withSignal("resource: {name: cpu, downBelowPercent: 75, upAbovePercent: 75}"), "spec.load.signals[0].resource.downBelowPercent"},
		"quantities out of order":     {withQuery(`downBelow: "0.9", upAbove: 800m`), "spec.load.signals[0].prometheus.downBelow"},
		"TLS without HTTPS":           {withQuery(`downBelow: 1, upAbove: 2, tls: {profile: Legacy}`), "spec.load.signals[0].prometheus.tls"},
		"a signal of no kind":         {withSignal(""), "spec.load.signals[0]"},
		"a cron line with seconds":    {withWindow("0 0 8 * * *", "UTC"), "spec.schedules[0].start"},
		"hour 24":                     {withWindow("0 8,24 * * *", "UTC"), "spec.schedules[0].start"},
		"an unknown day":              {withWindow("0 8 * * mo", "UTC"), "spec.schedules[0].start"},
		"an unknown time zone":        {withWindow("0 8 * * *", "Europe/Warsow"), "spec.schedules[0].timeZone"},
		"unneededSeconds by hand":     {powerPool("unneededSeconds: 60"), "spec.unneededSeconds"},
		"unneededSeconds with load":   {powerPool("scaling: Policy, unneededSeconds: 60, load: {signals: [{resource: {name: cpu, upAbovePercent: 75}}]}"), "spec.unneededSeconds"},
		"spares among all hosts":      {powerPool("scaling: AllHosts, spareHosts: 1"), "spec.spareHosts"},
		"cycles under the autoscaler": {powerPool("scaling: Autoscaler, maxCyclesPerDay: 2"), "spec.maxCyclesPerDay"},
		"no cycle at all":             {powerPool("scaling: Policy, maxCyclesPerDay: 0"), "spec.maxCyclesPerDay"},
		"load for the autoscaler":     {powerPool("scaling: Autoscaler, load: {signals: [{" + cpu + "}]}"), "spec.load"},
		"a schedule by hand":          {strings.Replace(withWindow("0 8 * * *", "UTC"), "Autoscaler", "Manual", 1), "spec.schedules"},
		"a schedule over the limit":   {strings.Replace(withWindow("0 8 * * *", "UTC"), "scaling:", "maxReplicas: 5, scaling:", 1), "spec.schedules"},
		"nothing to recommend":        {powerPool("scaling: Autoscaler, action: Recommend"), "spec.action"},
		"a peak below idle":           {powerHost("address: a, watts: {idle: 100, peak: 90},", wake+","+login), "spec.watts.peak"},
		"no host awake":               {limit("maxAwakeHosts: 0"), ""},
		"watts without quotes":        {limit("maxWatts: 600"), ""},
		"a limit with no effect":      {limit(`when: {until: "2030-01-01T00:00:00Z"}`), "spec: Invalid value: \"object\": has no effect; give maxAwakeHosts"},
		"a ceiling with a freeze":     {limit("maxWatts: 600, sleep: Forbidden"), "spec.sleep"},
		"a timeout for a freeze":      {limit("sleep: Forbidden, drainTimeoutSeconds: 5"), "spec.drainTimeoutSeconds"},
		"negative watts":              {limit(`maxWatts: "-1"`), "spec.maxWatts"},
		"an end that is no time":      {when("until: tomorrow"), "spec.when.until"},
		"a limit at hour 25":          {when(`windows: [{start: "0 25 * * *", end: "0 6 * * *"}]`), "spec.when.windows[0].start"},
		"a limit in no time zone":     {when(`windows: [{start: "0 22 * * *", end: "0 6 * * *", timeZone: Mars}]`), "spec.when.windows[0].timeZone"},
		"a release without a signal":  {when("releaseAfterSeconds: 60"), "spec.when.releaseAfterSeconds"},
		"a query without a URL":       {when("prometheus: {address: prom, query: up}"), "spec.when.prometheus.address"},
		"a UPS by name":               {withUPS("nas"), ""},
		"a UPS by IPv4 and port":      {withUPS("192.0.2.1:3493"), ""},
		"a UPS by IPv6":               {withUPS("2001:db8::1"), ""},
		"a UPS by IPv6 and port":      {withUPS("[2001:db8::1]:3493"), ""},
		"a UPS as upsc takes it":      {withUPS("ups@nas"), upsField},
		"a UPS as a URL":              {withUPS("tcp://nas:3493"), upsField},
		"a UPS at no address":         {withUPS("192.0.2.300:3493"), upsField},
		"a UPS at no port":            {withUPS("nas:65536"), upsField},
		"a UPS with a command":        {when(`ups: {address: nas, name: "ups\nFSD ups"}`), "spec.when.ups.name"},
		"Secret without a ref":        {adopted("{source: Secret}"), "spec.kubeconfigRef"},
		"Local with a ref":            {adopted("{source: Local, kubeconfigRef: {name: a}}"), "spec.kubeconfigRef"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := theLab.Kubectl(t.Context(), test.manifest, "create", "--dry-run=server", "--filename=-")
			if g := NewWithT(t); test.field == "" {
				g.Expect(err).NotTo(HaveOccurred())
			} else {
				g.Expect(err).To(MatchError(ContainSubstring(test.field)))
			}
		})
	}
}

func TestEveryExampleIsAdmitted(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	examples, err := filepath.Glob("../../examples/*/*.yaml")
	g.Expect(examples, err).NotTo(BeEmpty())
	for _, example := range examples {
		g.Expect(theLab.Kubectl(t.Context(), "", "create", "--dry-run=server", "--validate=strict", "--filename="+example)).To(ContainSubstring("powerhost"))
	}
}

func TestEveryRecipeForALimitIsAdmitted(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	page, err := os.ReadFile("../../docs/limits.md")
	recipes := regexp.MustCompile("(?s)```yaml\n(apiVersion.*?)```").FindAllSubmatch(page, -1)
	g.Expect(recipes, err).NotTo(BeEmpty())
	for _, recipe := range recipes {
		g.Expect(theLab.Kubectl(t.Context(), string(recipe[1]), "create", "--dry-run=server", "--validate=strict", "--filename=-")).To(ContainSubstring("powerlimit"))
	}
}

func TestAHostCannotBecomeAnotherNodeOrChangeClusters(t *testing.T) {
	s := newBareSite(t)
	h := s.sleepingHost("a")
	patch := func(spec string) error {
		return admin.Patch(s.ctx, h.ref(), client.RawPatch(types.MergePatchType, []byte(`{"spec":`+spec+`}`)))
	}
	s.Expect(patch(`{"nodeName":"other"}`)).To(MatchError(ContainSubstring("spec.nodeName")))
	s.Expect(patch(`{"clusterName":"other"}`)).To(MatchError(ContainSubstring("spec.clusterName")))
	s.Expect(patch(`{"clusterName":null,"join":{}}`)).To(MatchError(ContainSubstring("cannot be changed")))
	s.Expect(patch(`{"nodeName":"` + h.Name() + `"}`)).To(Succeed())
	s.Eventually(h.ready).Should(says("False/ClusterNotFound", clusterName))
}
