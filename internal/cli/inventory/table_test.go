package inventory

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/sheet"
)

func TestEachRowBecomesAHost(t *testing.T) {
	g := NewWithT(t)
	result := imported(t, sample(t, "hosts.csv"))
	hosts, secrets := result.objects(t)
	g.Expect(secrets).To(BeEmpty())
	g.Expect(hosts).To(HaveExactElements(HaveField("Name", "gpu-1"), HaveField("Name", "gpu-2"), HaveField("Name", "big-1"), HaveField("Name", "spare")))
	g.Expect(hosts).To(HaveEach(HaveField("Namespace", "")))

	ssh := &infrav1.SSH{CredentialsRef: ref("ssh")}
	g.Expect(hosts[0].Labels).To(Equal(map[string]string{"pool": "gpu"}))
	g.Expect(hosts[0].Spec).To(Equal(infrav1.PowerHostSpec{ClusterName: "home", Address: "192.0.2.11", Power: infrav1.PowerMethods{
		WakeOnLAN: &infrav1.WakeOnLAN{MACAddress: "00:11:22:aa:bb:01"}, SSH: ssh,
	}}))
	g.Expect(hosts[1].Spec.Power).To(Equal(infrav1.PowerMethods{
		WakeOnLAN: &infrav1.WakeOnLAN{MACAddress: "00:11:22:aa:bb:02"}, IPMI: &infrav1.IPMI{Address: "192.0.2.112", CredentialsRef: ref("bmc")}, SSH: ssh,
	}))
	g.Expect(hosts[2].Spec.Power).To(Equal(infrav1.PowerMethods{
		Redfish: &infrav1.Redfish{Address: "https://192.0.2.113/redfish/v1/Systems/1", CredentialsRef: ref("bmc")}, SSH: ssh,
	}))
	g.Expect(hosts[3].Labels).To(BeEmpty())
	g.Expect(hosts[3].Spec.Power.WakeOnLAN.MACAddress).To(Equal("00:11:22:33:44:04"))
	g.Expect(result.stderr).To(ContainSubstring("Pass --pool"))
}

func TestASheetGivesTheSameHoweverItWasSaved(t *testing.T) {
	clean := sample(t, "hosts.csv")
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	eachRow := func(edit func(cells []string) string) string {
		var text strings.Builder
		for line := range strings.Lines(clean) {
			text.WriteString(edit(strings.Split(strings.TrimSpace(line), ",")) + "\n")
		}
		return text.String()
	}
	utf16 := func(order unicode.Endianness, text string) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		return encoded
	}
	want := imported(t, clean).stdout
	for name, text := range map[string]string{
		"semicolons":              replace(",", ";"),
		"tabs and spaces":         replace(",", " \t "),
		"a byte order mark":       "\ufeff" + clean,
		"UTF-16":                  utf16(unicode.BigEndian, clean),
		"Excel's Unicode text":    utf16(unicode.LittleEndian, replace(",", "\t", "\n", "\r\n")),
		"old Mac line ends":       replace("\n", "\r"),
		"no last line end":        strings.TrimSpace(clean),
		"a separator line":        "sep=|\n" + replace(",", "|"),
		"upper case":              replace("name,address,mac", "Name,ADDRESS,MAC", "gpu-1", "GPU-1", "aa:bb", "AA:BB", "example", "Example", "db8", "DB8"),
		"synonyms":                replace("name,address,mac", "Host name,IP,MAC_Address"),
		"titles":                  "19\" racks\nSorted by, name, address\n;;;;\n" + replace(",", ";"),
		"a title in Latin-1":      "B\xfcro,,,,\n" + clean,
		"a title with an address": "Gateway,192.0.2.1,,,\nExported,,202612251200,,\n" + clean,
		"dashes for none":         replace(",,\n", ",-,\u2013\n", ",,", ",N/A,"),
		"blank rows":              "\n" + replace("\n", "\n,,,,\n \n\n"),
		"invisible characters":    replace(",", "\u00a0,\u200b"),
		"quotes among spaces":     eachRow(func(c []string) string { return ` " ` + strings.Join(c, ` " , " `) + `" ` }),
		"another order":           eachRow(func(c []string) string { return strings.Join([]string{c[4], c[2], c[0], c[3], c[1]}, ",") }),
		"empty columns":           eachRow(func(c []string) string { return "," + strings.Join(c, ",") + ",," }),
		"no empty cells at ends":  eachRow(func(c []string) string { return strings.TrimRight(strings.Join(c, ","), ",") }),
		"a column of two lines":   eachRow(func(c []string) string { return "\"a;\nb, \"\"c\"\"\"," + strings.Join(c, ",") }),
		"a synonym beside it":     eachRow(func(c []string) string { return "hostname," + strings.Join(c, ",") }),
	} {
		t.Run(name, func(t *testing.T) { NewWithT(t).Expect(imported(t, text).stdout).To(Equal(want)) })
	}
}

func TestAColumnThatIsNotReadIsNamed(t *testing.T) {
	result := imported(t, ",name,address,mac,pol,password\n1,a,192.0.2.1,001122aabb01,gpu,"+password)
	NewWithT(t).Expect(result.stderr).To(And(ContainSubstring(`"pol", "password" are not read`), ContainSubstring("Column 1 has no title")))
	NewWithT(t).Expect(result.stdout).NotTo(ContainSubstring(password))
}

func TestEverySpellingOfAMACAddressGivesOne(t *testing.T) {
	for _, text := range []string{"00-11-22-0A-BB-CC", "0011.220a.bbcc", "0011220ABBCC", "00 11 22 0a bb cc", "001122-0abbcc", "0011-220a-bbcc", "0:11:22:a:bb:cc"} {
		NewWithT(t).Expect(cleanMAC(text)).To(Equal("00:11:22:0a:bb:cc"), text)
	}
	NewWithT(t).Expect(cleanMAC("001122334455")).To(Equal("00:11:22:33:44:55"))
}

func TestABadRowIsRefusedWithItsLineAndCause(t *testing.T) {
	const above = "Inventory\n\nname,address,mac,bmc,pool\na,a.example,00:11:22:aa:bb:01,192.0.2.101,gpu\n"
	for row, cause := range map[string]string{
		"A,192.0.2.2,001122aabb02,,":                             `duplicate name "a": the host on line 4`,
		"b,A.example.,001122aabb02,,":                            `duplicate address "a.example": the host on line 4`,
		"b,192.0.2.2,0011.22AA.BB01,,":                           "duplicate MAC address 00:11:22:aa:bb:01: the host on line 4",
		"b,192.0.2.2,,ipmi://192.0.2.101:623,":                   "duplicate BMC: the host on line 4",
		"b,192.0.2.2,,https://192.0.2.101,":                      "duplicate BMC: the host on line 4",
		"Name,Address,MAC,BMC,Pool":                              "duplicate header: the first is on line 3",
		",192.0.2.2,001122aabb02,,":                              "name is missing",
		"b_1,192.0.2.2,001122aabb02,,":                           `name "b_1" cannot be a Kubernetes name`,
		"b\x1b[2J,192.0.2.2,001122aabb02,,":                      `name "b\x1b[2J" cannot`,
		"b,,001122aabb02,,":                                      "address is missing",
		"b,192.0.2.010,001122aabb02,,":                           `address "192.0.2.010" is not an IP address`,
		"b,192.0.2.0/24,001122aabb02,,":                          `address "192.0.2.0/24" is neither`,
		"b,fe80::2%eth0,001122aabb02,,":                          `address "fe80::2%eth0" is neither`,
		"b,0.0.0.0,001122aabb02,,":                               `address "0.0.0.0" is not the address of one host`,
		"b,root:" + password + "@b,001122aabb02,,":               `address "...@b" is neither`,
		"b,192.0.2.2,,,gpu":                                      "mac and bmc are both missing",
		"b,192.0.2.2,-,n/a,gpu":                                  "mac and bmc are both missing",
		"b,b.example,192.0.2.2,,":                                `mac "192.0.2.2" is an IP address`,
		"b,192.0.2.2,1122334455,,":                               `mac "1122334455" is a number`,
		"b,192.0.2.2,1.12233E+11,,":                              `mac "1.12233E+11" is a number`,
		"b,192.0.2.2,112233000000,,":                             `mac "112233000000" is a number`,
		`b,192.0.2.2,"112,233,445,566",,`:                        `mac "112,233,445,566" is a number`,
		"b,192.0.2.2,00:11:22:aa:bb,,":                           `mac "00:11:22:aa:bb" is not one MAC address`,
		"b,192.0.2.2,00:11-22:aa:bb:02,,":                        `mac "00:11-22:aa:bb:02" is not one MAC address`,
		"b,192.0.2.2,00:00:00:00:00:00,,":                        `mac "00:00:00:00:00:00" is not the MAC address of a card`,
		"b,192.0.2.2,001122aabb02,None,":                         `bmc "none" is a word`,
		"b,192.0.2.2,,00-11-22-aa-bb-02,":                        `bmc "00-11-22-aa-bb-02" looks like a MAC address`,
		"b,192.0.2.2,,192.0.2.102:443,":                          "bmc has the port 443 of a web server",
		"b,192.0.2.2,,ftp://192.0.2.102,":                        "bmc has a scheme that is not Redfish's",
		"b,192.0.2.2,,192.0.2.300,":                              "bmc holds neither an IP address nor a DNS name",
		"b,192.0.2.2,,https://root:" + password + "@bmc,":        "bmc holds credentials",
		"b,192.0.2.2,,https://bmc/#" + strings.Repeat("a", 1024): "bmc is longer than 1024",
		"b,192.0.2.2,001122aabb02,,big pool":                     `pool "big pool" cannot be a label's value`,
		"b,192.0.2.2,001122aabb02,,GPU":                          `pool "GPU" differs only in case from "gpu" on line 4`,
		"b,192.0.2.2,001122aabb02,gpu":                           "the row has 4 cells and the header 5, so a cell could be its bmc or its pool",
		"b,192.0.2.2,001122aabb02,,gpu,x":                        "the row has 6 cells and the header 5",
		"b;192.0.2.2;001122aabb02;;":                             "the row is one cell",
		"b,\"192.0.2.2,001122aabb02,,\nc,c,001122aabb03,,":       "a quote is not closed",
	} {
		t.Run(cause, func(t *testing.T) {
			err := try(t, above+row).err
			NewWithT(t).Expect(err).To(MatchError(ContainSubstring("\n  line 5: " + cause)))
			NewWithT(t).Expect(strings.Count(err.Error(), "\n")).To(Equal(1), err.Error())
		})
	}
}

func TestABadHeaderIsRefusedWithItsLineAndCause(t *testing.T) {
	for text, cause := range map[string]string{
		"\nname,address,mac,MAC\n":                        "line 2: duplicate column mac: columns 3 and 4",
		"name;mac\na;001122aabb01":                        "line 1: the header has no column address",
		"name,address,pool\na,a,gpu":                      "line 1: the header has no column mac or bmc",
		"a,a,001122aabb01\nname,address,mac\n":            "line 1: a host stands above the header",
		"a,a.example,192.0.2.101\nname,address,bmc\n":     "line 1: a host stands above the header",
		"name,address,mac,pool,bmc\na,a,001122aabb01,a.b": "line 2: the row has 4 cells",
	} {
		NewWithT(t).Expect(try(t, text).err).To(MatchError(ContainSubstring(cause)))
	}
}

func TestATitleThatNamesMoreColumnsIsNotTheHeader(t *testing.T) {
	const clean = "name,address,mac\na,192.0.2.1,001122aabb01\n"
	NewWithT(t).Expect(imported(t, "Hosts: name, address, mac, bmc, pool\n"+clean)).To(Equal(imported(t, clean)))
}

func TestStrayQuotesLoseNoHost(t *testing.T) {
	for _, text := range []string{
		"name,address,mac,notes\na,a,001122aabb01,\"\nb,b,001122aabb02,\"\n",
		"name;address;mac;notes\na;a;001122aabb01;\"old\nb;b;001122aabb02;19\"\n",
		"name,notes,address,mac\na,\",a,001122aabb01\nb,\",b,001122aabb02\n",
		"notes,name,address,mac\n\",a,a,001122aabb01\n\",b,b,001122aabb02\n",
	} {
		NewWithT(t).Expect(try(t, text).err).To(MatchError(ContainSubstring("line 2: a quote is closed only on a later line")), text)
	}
}

func TestHostsMayShareAnAddressThatLeadsToSeveralBMCs(t *testing.T) {
	g := NewWithT(t)
	const hosts = `name,address,bmc
a,a,192.0.2.1:6230
b,b,192.0.2.1:6231
c,c,https://192.0.2.1/redfish/v1/Systems/1
d,d,192.0.2.1/redfish/v1/Systems/2
`
	printed, _ := imported(t, hosts).objects(t)
	g.Expect(printed).To(HaveLen(4))
	g.Expect(try(t, hosts+"e,e,redfish://192.0.2.1").err).To(MatchError(ContainSubstring("line 6: duplicate BMC: the host on line 4")))
}

func TestAllFaultsAreReportedAtOnce(t *testing.T) {
	g := NewWithT(t)
	err := try(t, "name,address,mac,notes\r\na,?,001122aabb01,\"two\r\nlines\"\r\nb,b,x\"y,\r\na,c,001122aabb01,\r\n").err
	g.Expect(err).To(HaveOccurred())
	g.Expect(strings.Split(err.Error(), "\n  ")).To(HaveExactElements(
		"nothing was imported from standard input:",
		HavePrefix("line 2: address"), HavePrefix("line 4: a quote"), HavePrefix("line 5: duplicate name"), HavePrefix("line 5: duplicate MAC"),
	))
	g.Expect(try(t, "name,address,mac\n"+strings.Repeat("x\n", 2*sheet.MaxFaults)).err).To(MatchError(HaveSuffix("stopped after 1000 faults")))
}

func TestAnExportOfNetBoxIsRead(t *testing.T) {
	result := imported(t, "Name,Status,Rack,IP Address,OOB IP\nworker-1,Active,Rack A,192.0.2.11/24,192.0.2.111/24\n")
	hosts, _ := result.objects(t)
	g := NewWithT(t)
	g.Expect(hosts).To(ConsistOf(And(HaveField("Spec.Address", "192.0.2.11"), HaveField("Spec.Power.IPMI.Address", "192.0.2.111"), HaveField("Labels", HaveKey("rack")))))
	g.Expect(result.stderr).To(ContainSubstring(`"Status" is not read`))
}

func TestAFingerprintMakesABMCRedfishAndWattsAreReadInEitherNotation(t *testing.T) {
	g, fingerprint := NewWithT(t), strings.Repeat("AB:", 31)+"AB"
	hosts, _ := imported(t, "name;address;bmc;fingerprint;rack;watts;asleep watts\na;192.0.2.1;192.0.2.2;"+fingerprint+";r1;95 W;4,5\n").objects(t)
	g.Expect(hosts).To(HaveLen(1))
	g.Expect(hosts[0].Spec.Power.Redfish).To(And(HaveField("Address", "https://192.0.2.2"), HaveField("TLS.Fingerprint", Not(BeEmpty()))))
	g.Expect(hosts[0].Labels).To(HaveKeyWithValue("rack", "r1"))
	g.Expect([]int64{hosts[0].Spec.Watts.Idle.MilliValue(), hosts[0].Spec.Watts.Asleep.MilliValue()}).To(Equal([]int64{95000, 4500}))

	for cells, cause := range map[string]string{
		";1.200;": "watts", ";0;": "cannot draw 0 watts", ";4;95": "check the order of the columns", "AB:CD;;": "fingerprint",
	} {
		g.Expect(try(t, "name;address;bmc;fingerprint;watts;asleep watts\na;192.0.2.1;192.0.2.2;"+cells).err).To(MatchError(And(ContainSubstring("line 2"), ContainSubstring(cause))), cells)
	}
}

func TestForAdoptTheNamesAreEnough(t *testing.T) {
	for _, text := range []string{"name\na\nb\n", "Name;Status\na;Active\nb;Active\n", "Name\n\nname,rack\na,r1\nb,r2\n"} {
		rows, _, err := ReadRows("-", strings.NewReader(text), "bmc", func(name string) string { return map[string]string{"a": "a", "b": "b"}[name] })
		NewWithT(t).Expect(rows, err).To(And(HaveKey("a"), HaveKey("b")), text)
	}
}
