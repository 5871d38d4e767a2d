package ipmi

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/bougou/go-ipmi/pkg/command/app"
	"github.com/bougou/go-ipmi/pkg/command/chassis"
	"github.com/bougou/go-ipmi/pkg/command/dcmi"
	"github.com/bougou/go-ipmi/pkg/crypto"
	"github.com/bougou/go-ipmi/pkg/rmcpplus"
	"github.com/bougou/go-ipmi/pkg/types"
	. "github.com/onsi/gomega"
)

func TestDamagedPacketsAreRefusedWithoutAPanic(t *testing.T) {
	g := NewWithT(t)
	k := &keys{integrity: types.IntegrityAlg_HMAC_SHA256_128, k1: bytes.Repeat([]byte{1}, 32), k2: bytes.Repeat([]byte{2}, 32)}
	sound, err := k.seal(1, 1, []byte("a message"))
	g.Expect(err).NotTo(HaveOccurred())
	message, _ := k.unseal(sound)
	g.Expect(string(message)).To(Equal("a message"))
	_, _, inTheClear := unpack(sound)
	g.Expect(inTheClear).To(BeFalse())

	random := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		packet := bytes.Clone(sound[:random.IntN(len(sound)+1)])
		for i := range packet {
			if i >= rmcpHeaderLength && random.IntN(8) == 0 {
				packet[i] = byte(random.IntN(256) >> random.IntN(8)) //nolint:gosec // It is below 256.
			}
		}
		if _, ok := k.unseal(packet); ok && !bytes.Equal(packet, sound) {
			t.Fatalf("A damaged packet passed: %x", packet)
		}

		// A BMC can sign its garbage, and any parser can be handed it.
		unpack(packet)
		body := packet[min(len(packet), rmcpHeaderLength):]
		signature, _ := crypto.SessionIntegrityAuthCode(k.integrity, body, k.k1, "")
		k.unseal(append(bytes.Clone(packet), signature...))
		for _, parser := range []interface{ Unpack([]byte) error }{
			&types.IPMIResponse{}, &app.GetChannelAuthenticationCapabilitiesResponse{}, &app.SetSessionPrivilegeLevelResponse{},
			&rmcpplus.OpenSessionResponse{}, &rmcpplus.RAKPMessage2{AuthAlg: types.AuthAlg_HMAC_SHA1},
			&rmcpplus.RAKPMessage4{AuthAlg: types.AuthAlg_HMAC_SHA1}, &chassis.GetChassisStatusResponse{}, &dcmi.GetDCMIPowerReadingResponse{},
		} {
			_ = parser.Unpack(body[:len(body):len(body)])
		}
	}
}
