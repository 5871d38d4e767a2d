package redfish_test

import (
	"testing"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/redfish"
	sim "github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/redfishbmc"
)

func TestAddressesAreReadAsPeopleWriteThem(t *testing.T) {
	for _, test := range []struct{ address, id, endpoint, system string }{
		{"192.0.2.5", "", "192.0.2.5:443", ""},
		{" BMC.Example. ", "", "bmc.example:443", ""},
		{"bmc:08443", "Self", "bmc:8443", "Self"},
		{"2001:DB8:0::5", "", "[2001:db8::5]:443", ""},
		{"[2001:db8::5]", "", "[2001:db8::5]:443", ""},
		{"[2001:db8::5]:8443/redfish/v1/Systems/1", "", "[2001:db8::5]:8443", "1"},
		{"fe80::5%eth0", "", "[fe80::5%eth0]:443", ""},
		{"https://[fe80::5%25eth0]", "", "[fe80::5%eth0]:443", ""},
		{"::ffff:192.0.2.5", "", "192.0.2.5:443", ""},
		{"http://bmc/", "", "bmc:80", ""},
		{"HTTPS://bmc/#/login", "", "bmc:443", ""},
		{"https://bmc/redfish/v1/", "", "bmc:443", ""},
		{"https://bmc/redfish/v1/Systems/", "", "bmc:443", ""},
		{"https://bmc/redfish/v1/Systems/Node%201/", "Node 1", "bmc:443", "Node 1"},
		{"redfish://bmc/redfish/v1/Systems/1", "", "bmc:443", "1"},
		{"redfish+http://bmc", "", "bmc:80", ""},
		{"redfish+https://bmc", "", "bmc:443", ""},
		{"redfish-virtualmedia+http://bmc:8000", "", "bmc:8000", ""},
		{"redfish-uefihttp://bmc", "", "bmc:443", ""},
		{"idrac-redfish://bmc", "", "bmc:443", ""},
		{"idrac-virtualmedia://bmc/redfish/v1/Systems/System.Embedded.1", "", "bmc:443", "System.Embedded.1"},
		{"ilo5-redfish://bmc", "", "bmc:443", ""},
		{"ilo5-virtualmedia+https://bmc", "", "bmc:443", ""},
	} {
		t.Run(test.address, func(t *testing.T) {
			g := NewWithT(t)
			endpoint, system, err := redfish.Identity(infrav1.Redfish{Address: test.address, SystemID: test.id})
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect([]string{endpoint, system}).To(Equal([]string{test.endpoint, test.system}))
		})
	}
}

func TestUnusableAddressNamesItsField(t *testing.T) {
	for _, test := range []struct{ address, id, word string }{
		{"", "", "address"},
		{"ipmi://bmc", "", "scheme"},
		{"idrac://bmc", "", "scheme"},
		{"bmc:0", "", "port"},
		{"bmc:70000", "", "port"},
		{"two words", "", "address"},
		{"https://2001:db8::5:8443", "", "address"},
		{"root:hunter2@bmc", "", "credentials"},
		{"bmc/?password=hunter2", "", "query"},
		{"bmc/redfish/v1/Managers/1", "", "path"},
		{"proxy/rack1/redfish/v1/Systems/1", "", "path"},
		{"bmc/redfish/v1/Systems/..", "", "path"},
		{"bmc/redfish/v1/Systems/1", "2", `system "1", and systemID names "2"`},
		{"bmc", "../Managers/1", "systemID"},
		{"bmc", "..", "systemID"},
	} {
		t.Run(test.address+" "+test.id, func(t *testing.T) {
			g := NewWithT(t)
			spec := infrav1.Redfish{Address: test.address, SystemID: test.id}
			expectFault(g, second(redfish.New(redfish.Config{Spec: spec, Login: login})), infrav1.MethodInvalidReason, "spec.power.redfish", test.word)
			_, _, err := redfish.Identity(spec)
			expectFault(g, err, infrav1.MethodInvalidReason)
		})
	}
}

func TestLoginThatBasicAuthenticationCannotCarryIsInvalid(t *testing.T) {
	for key, logins := range map[string][]power.Login{
		"username": {{Password: password}, {Username: "a:b", Password: password}},
		"password": {{Username: "root"}},
	} {
		for _, login := range logins {
			expectFault(NewWithT(t), second(redfish.New(redfish.Config{Spec: infrav1.Redfish{Address: "bmc"}, Login: login})), infrav1.SecretInvalidReason, key)
		}
	}
}

func TestSystemIDStaysTextInTheURL(t *testing.T) {
	r := newRig(t, on, sim.Options{}, systemID("1?x#y"))
	expectFault(r.WithT, r.do("Cut"), infrav1.DeviceFailedReason, `no system "1?x#y"`, "lists: 1.")
	r.Expect(r.sent()).To(BeEmpty())
}
