package fleet

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

func TestTwoHostsOnOneDeviceAreDuplicatesHoweverItIsSpelled(t *testing.T) {
	redfishAt := func(address, system string) infrav1.PowerMethods {
		return infrav1.PowerMethods{Redfish: &infrav1.Redfish{Address: address, SystemID: system}}
	}
	ipmiAt := func(address string) infrav1.PowerMethods {
		return infrav1.PowerMethods{IPMI: &infrav1.IPMI{Address: address}}
	}
	plug := func(on, off string) infrav1.PowerMethods {
		return infrav1.PowerMethods{HTTP: &infrav1.HTTP{
			PowerOn: infrav1.HTTPRequest{URL: "http://hub/on", Body: on}, PowerOff: &infrav1.HTTPRequest{URL: "http://hub/off", Body: off},
		}}
	}
	for name, test := range map[string]struct {
		a, b infrav1.PowerMethods
		same bool
	}{
		"one Redfish system":     {redfishAt("BMC.example", "1"), redfishAt("redfish://bmc.example:443/redfish/v1/Systems/1", ""), true},
		"two systems of one BMC": {redfishAt("bmc.example", "1"), redfishAt("bmc.example", "2"), false},
		"one IPMI controller":    {ipmiAt("192.0.2.1"), ipmiAt("ipmi://192.0.2.1:623"), true},
		"a system and its BMC":   {redfishAt("bmc.example", "1"), redfishAt("bmc.example", ""), true},
		"two ports":              {ipmiAt("192.0.2.1:6230"), ipmiAt("192.0.2.1:6231"), false},
		"two plugs of one hub":   {plug("a", "a"), plug("b", "b"), false},
		"a half-edited manifest": {plug("a", "a"), plug("b", "a"), true},
	} {
		a := Identities(&infrav1.PowerHost{ObjectMeta: metav1.ObjectMeta{Name: "a"}, Spec: infrav1.PowerHostSpec{Power: test.a}})
		b := Identities(&infrav1.PowerHost{ObjectMeta: metav1.ObjectMeta{Name: "b"}, Spec: infrav1.PowerHostSpec{Power: test.b}})
		NewWithT(t).Expect(slices.ContainsFunc(a, func(id Identity) bool {
			return slices.ContainsFunc(b, func(other Identity) bool { return other.Key == id.Twin })
		})).To(Equal(test.same), name)
	}
}
