package inventory

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// server takes up five lines, with its spec on the last.
func server(name, spec string) string {
	return "---\napiVersion: bare-metal.io/v1\nkind: Server\nmetadata: {name: " + name + "}\nspec: {" + spec + "}\n"
}

func withIPMI(fields string) string {
	return "type: ipmi, control: {ipmi: {address: 192.0.2.102, " + fields + "}}"
}

func withWOL(fields string) string {
	return "type: wol, control: {wol: {address: 192.0.2.2, macAddress: 001122334402, " + fields + "}}"
}

func TestEachFieldOfAServerIsUsedOrExplained(t *testing.T) {
	g := NewWithT(t)
	result := imported(t, sample(t, "servers.yaml"))
	hosts, secrets := result.objects(t)
	g.Expect(hosts).To(HaveExactElements(HaveField("Name", "worker-1"), HaveField("Name", "worker-2")))
	g.Expect(hosts[0].Labels).To(Equal(map[string]string{"pool": "gpu", "rack": "a"}))
	g.Expect(hosts[0].Spec).To(Equal(infrav1.PowerHostSpec{ClusterName: "home", Address: "192.0.2.21", Power: infrav1.PowerMethods{
		WakeOnLAN: &infrav1.WakeOnLAN{MACAddress: "00:11:22:aa:bb:21", BroadcastAddress: "192.0.2.255", Port: 7},
		SSH:       &infrav1.SSH{Port: 2222, CredentialsRef: ref("login")},
	}}))
	g.Expect(hosts[1].Spec).To(Equal(infrav1.PowerHostSpec{ClusterName: "home", Address: "worker-2", Power: infrav1.PowerMethods{
		IPMI: &infrav1.IPMI{Address: "192.0.2.122", CredentialsRef: ref("worker-2-ipmi")},
	}}))
	g.Expect(secrets).To(ConsistOf(And(
		HaveField("Name", "worker-2-ipmi"), HaveField("Data", map[string][]byte{"username": []byte("ADMIN"), "password": []byte(password)}),
	)))
	for _, explanation := range []string{
		`spec.powerState "off"`, `spec.powerState "on"`, `username with the value "ops"`, `Copy it from "bare-metal-system"`, "spec.address is its name",
	} {
		g.Expect(result.stdout).To(ContainSubstring(explanation))
		g.Expect(result.stderr).To(ContainSubstring(explanation))
	}
	g.Expect(result.stderr).To(ContainSubstring("app.kubernetes.io/instance is left out"))
}

func TestServersGiveTheSameHoweverTheyWereSaved(t *testing.T) {
	clean := sample(t, "servers.yaml")
	var items []string
	for document := range strings.SplitSeq(clean, "---\n") {
		item, err := yaml.YAMLToJSON([]byte(document + "status: {status: active}\n"))
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		items = append(items, string(item))
	}
	array := "[\n\t" + strings.Join(items, ",\n\t") + "\n]"
	list := `{"apiVersion":"v1","kind":"List","items":` + array + "}"
	yamlList, err := yaml.JSONToYAML([]byte(list))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())

	want := imported(t, clean).stdout
	for name, text := range map[string]string{
		"a JSON List":            list,
		"a JSON array":           array,
		"escaped slashes":        strings.ReplaceAll(list, "/", `\/`),
		"escaped characters":     strings.NewReplacer(`"active"`, `"\ud83d\ude00\\/\""`, "ADMIN", `\u0041DMIN`).Replace(list),
		"a ServerList":           strings.Replace(list, `"List"`, `"ServerList"`, 1),
		"a YAML List":            string(yamlList),
		"Windows":                "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"empty documents":        "# name, address, mac\n---\n---\n" + clean + "---\n",
		"on and off as booleans": strings.NewReplacer(`"on"`, "true", `"off"`, "off").Replace(clean),
		"no type":                strings.NewReplacer("  type: wol\n", "", "  type: ipmi\n", "").Replace(clean),
		"a merge":                strings.Replace(clean, "port: 7", "<<: {port: 7}", 1),
		"among other kinds":      "{apiVersion: v1, kind: Secret, stringData: {password: " + password + "}}\n---\n" + clean,
	} {
		t.Run(name, func(t *testing.T) { NewWithT(t).Expect(imported(t, text).stdout).To(Equal(want)) })
	}
}

func TestAPasswordArrivesAsItWasTyped(t *testing.T) {
	for typed, want := range map[string]string{"007": "007", "1e3": "1e3", "no": "no", `" a b "`: " a b ", `"pä$$: #\"w"`: `pä$$: #"w`} {
		_, secrets := imported(t, server("b", withIPMI("username: u, password: "+typed))).objects(t)
		NewWithT(t).Expect(secrets).To(ConsistOf(HaveField("Data", HaveKeyWithValue("password", []byte(want)))))
	}
}

func TestAServerWithoutALoginGetsThatOfTheFlags(t *testing.T) {
	g := NewWithT(t)
	result := imported(t, server("a", withIPMI("username: root"))+server("b", withWOL("port: 0")))
	hosts, secrets := result.objects(t)
	g.Expect(secrets).To(BeEmpty())
	g.Expect(hosts[0].Spec.Power.IPMI.CredentialsRef).To(Equal(ref("bmc")))
	g.Expect(result.stderr).To(ContainSubstring(`Secret bmc needs the key username with the value "root"`))
	g.Expect(hosts[1].Spec.Power).To(Equal(infrav1.PowerMethods{
		WakeOnLAN: &infrav1.WakeOnLAN{MACAddress: "00:11:22:33:44:02"}, SSH: &infrav1.SSH{CredentialsRef: ref("ssh")},
	}))
}

func TestOnlyTheMethodThatTypeNamesIsImported(t *testing.T) {
	for method, other := range map[string]string{"wol": "ipmi", "ipmi": "wol"} {
		g := NewWithT(t)
		result := imported(t, server("a", "type: "+method+", control: {wol: {address: 192.0.2.2, macAddress: 001122334402}, ipmi: {address: bmc}}"))
		hosts, _ := result.objects(t)
		g.Expect(hosts[0].Spec.Address).To(Equal("192.0.2.2"))
		g.Expect(hosts[0].Spec.Power.IPMI != nil).To(Equal(method == "ipmi"))
		g.Expect(hosts[0].Spec.Power.WakeOnLAN != nil).To(Equal(method == "wol"))
		g.Expect(result.stderr).To(ContainSubstring("spec.control." + other + " was not in use"))
	}
}

func TestABadServerIsRefusedWithItsLineAndCause(t *testing.T) {
	first := server("a", "control: {wol: {address: 192.0.2.1, macAddress: 001122334401, user: ops, sshSecretRef: {name: b-ipmi, namespace: one}}}")
	for text, cause := range map[string]string{
		server("A", withWOL("")):                                             `line 7: duplicate name "a": the host on line 2`,
		server("b", "powerState: maybe, "+withWOL("")):                       `line 10: spec.powerState "maybe" is neither`,
		server("b", "type: redfish"):                                         `line 10: spec.type "redfish" is neither`,
		server("b", ""):                                                      "line 10: spec.control has neither",
		server("b", "control: {wol: {user: a}, ipmi: {address: a}}"):         "line 10: spec.type is missing",
		server("b", "type: ipmi"):                                            "line 10: spec.control.ipmi.address is missing",
		server("b", withWOL("port: 65536")):                                  `line 10: spec.control.wol.port "65536" is not a port`,
		server("b", withWOL("broadcastAddress: lan")):                        `line 10: spec.control.wol.broadcastAddress "lan" is not an IP address`,
		server("b", withWOL("broadcast: 192.0.2.255")):                       "line 10: unknown field broadcast in spec.control.wol",
		server("b", withWOL("address: b")):                                   "line 10: duplicate field address in spec.control.wol",
		server("b", withWOL("sshSecretRef: login")):                          "line 10: spec.control.wol.sshSecretRef is not an object",
		server("b", withWOL("user: root, sshSecretRef: {name: b-ipmi}")):     `line 10: spec.control.wol.user "root" differs from "ops" on line 5`,
		server("b", withWOL("sshSecretRef: {name: b-ipmi, namespace: two}")): `line 10: spec.control.wol.sshSecretRef.namespace "two" differs from "one" on line 5`,
		server("b", withIPMI("username: u, password: "+password)):            "line 7: the password would go into the Secret b-ipmi",
		server("c", withIPMI("password: "+password)):                         "line 10: spec.control.ipmi.username is missing",
		server("c", withIPMI("password: *"+password)):                        "line 10: a value starts with *",
		server("c", withIPMI("password: !"+password+" x")):                   "line 10: spec.control.ipmi.password is not text",
		server("c", withIPMI("password: ["+password+"]")):                    "line 10: spec.control.ipmi.password is not text",
		server("c", withIPMI("username: u, password: a,secret")):             "line 10: unknown field in spec.control.ipmi",
		server("c", withIPMI("username: u, password: \xe4"+password)):        "line 10: spec.control.ipmi.password is not one line of UTF-8",
		server("c", withIPMI("password: @"+password)):                        "line 10: not valid YAML or JSON",
		server("c", withIPMI("password: \x1b")):                              "line 10: not valid YAML or JSON",
		server("c", "control: {ipmi: "+password+"}"):                         "line 10: spec.control.ipmi is not an object",
		server("c, labels: {a: b c}", withWOL("")):                           `line 9: metadata.labels.a "b c" cannot be`,
		server("7", withIPMI("")):                                            "line 7: spec.control.wol.address is missing, and the name",
		strings.TrimPrefix(server("b", withWOL("")), "---\n"):                "line 6: duplicate field apiVersion in the document",
		"---\n{apiVersion: metal.sidero.dev/v1alpha2, kind: Server}":         `line 7: apiVersion "metal.sidero.dev/v1alpha2" is not that of bare-metal-controller`,
		"---\n{apiVersion: bare-metal.io/v1, kind: server}":                  `line 7: kind "server" cannot be read`,
		"---\n&a {apiVersion: v1, kind: List, items: [*a]}":                  `line 7: kind "List" cannot be read`,
		"---\n{kind: Server}":                                                "line 7: the object needs both",
	} {
		t.Run(cause, func(t *testing.T) { NewWithT(t).Expect(try(t, first+text).err).To(MatchError(ContainSubstring(cause))) })
	}
}
