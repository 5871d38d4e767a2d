package ipmi

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

func TestAddressesWorkAsPeopleWriteThem(t *testing.T) {
	for address, endpoint := range map[string]string{
		"192.0.2.1":                   "192.0.2.1:623",
		"\t192.0.2.1:0623\n":          "192.0.2.1:623",
		"::ffff:192.0.2.1":            "192.0.2.1:623",
		"BMC-1.Example.":              "bmc-1.example:623",
		"bmc_1:6230":                  "bmc_1:6230",
		"2001:DB8:0::1":               "[2001:db8::1]:623",
		"2001:db8::1:623":             "[2001:db8::1:623]:623",
		"[2001:db8::1]":               "[2001:db8::1]:623",
		"[2001:db8::1]:6230":          "[2001:db8::1]:6230",
		"fe80::1%eth0":                "[fe80::1%eth0]:623",
		"ipmi://bmc.example":          "bmc.example:623",
		"IPMI://192.0.2.1:6230/":      "192.0.2.1:6230",
		"ipmi://[fe80::1%25eth0]:624": "[fe80::1%eth0]:624",
	} {
		NewWithT(t).Expect(Identity(infrav1.IPMI{Address: address})).To(Equal(endpoint), address)
	}
}

func TestUnusableAddressNamesItsField(t *testing.T) {
	for _, address := range []string{
		"", "ipmi://", ":623", "bmc:", "bmc:0", "bmc:65536", "bmc:ipmi", "https://bmc", "bmc/path", "ipmi://bmc?privilegelevel=USER",
		"admin:" + password + "@bmc", "two words", "-bmc", "192.0.2.256", "192.168.001.010", "[2001:db8::1", "2001:db8:::1",
		"0.0.0.0", "::", "255.255.255.255", "ff02::1", strings.Repeat("a.", 200),
	} {
		_, err := New(Config{Spec: infrav1.IPMI{Address: address}})
		expectFault(t, err, infrav1.MethodInvalidReason, "spec.power.ipmi.address")
	}
}

func TestOverlongCredentialsAreRefused(t *testing.T) {
	for key, login := range map[string]power.Login{
		"username": {SecretName: "bmc", Username: strings.Repeat("ü", 9)},
		"password": {SecretName: "bmc", Password: longPassword + "x"},
	} {
		_, err := New(Config{Spec: infrav1.IPMI{Address: "192.0.2.1"}, Login: login})
		expectFault(t, err, infrav1.SecretInvalidReason, `"`+key+`" of Secret bmc`)
	}
}
