package ipmi

import (
	"bytes"
	"crypto/aes"
	"crypto/hmac"

	"github.com/bougou/go-ipmi/pkg/crypto"
	"github.com/bougou/go-ipmi/pkg/types"
)

const (
	rmcpHeaderLength = 4
	// nextHeader ends the signed part of every packet.
	nextHeader = 0x07
)

// keys sign and encrypt the packets of one session.
type keys struct {
	integrity types.IntegrityAlg
	k1, k2    []byte
}

// packCommand returns an IPMI message, which a packet of either version can carry.
func packCommand(request types.Request, number uint8) []byte {
	message := types.IPMIRequest{
		ResponderAddr:     types.BMC_SA,
		NetFn:             request.Command().NetFn,
		RequesterAddr:     types.RemoteConsole_SWID,
		RequesterSequence: number,
		Command:           request.Command().ID,
		CommandData:       request.Pack(),
	}
	message.ComputeChecksum()
	return message.Pack()
}

// packV15 frames a message outside a session. Some BMCs answer no other first packet.
func packV15(message []byte) []byte {
	header := &types.SessionHeader15{AuthType: types.AuthTypeNone, PayloadLength: uint8(len(message))} //nolint:gosec // A message has a few bytes.
	return (&types.Rmcp{RmcpHeader: types.NewRmcpHeader(), Session15: &types.Session15{SessionHeader15: header, Payload: message}}).Pack()
}

// packSetup frames a step of the login.
func packSetup(kind types.PayloadType, payload []byte) []byte {
	return packV20(types.SessionHeader20{PayloadType: kind}, payload)
}

func packV20(header types.SessionHeader20, payload []byte) []byte {
	header.AuthType, header.PayloadLength = types.AuthTypeRMCPPlus, uint16(len(payload)) //nolint:gosec // A payload has a few bytes.
	return (&types.Rmcp{RmcpHeader: types.NewRmcpHeader(), Session20: &types.Session20{SessionHeader20: &header, SessionPayload: payload}}).Pack()
}

// unpack returns what a packet of either version carries in the clear.
func unpack(packet []byte) (kind types.PayloadType, payload []byte, ok bool) {
	var frame types.Rmcp
	switch err := frame.Unpack(packet); {
	case err != nil:
	case frame.Session15 != nil:
		return types.PayloadTypeIPMI, frame.Session15.Payload, true
	case frame.Session20 != nil && !frame.Session20.SessionHeader20.PayloadEncrypted:
		return frame.Session20.SessionHeader20.PayloadType, frame.Session20.SessionPayload, true
	}
	return 0, nil, false
}

// seal encrypts and signs a message.
func (k *keys) seal(sessionID, sequence uint32, message []byte) ([]byte, error) {
	payload, err := crypto.EncryptAESPayload(message, k.k2, crypto.RandomBytes(aes.BlockSize))
	if err != nil {
		return nil, err
	}
	packet := packV20(types.SessionHeader20{
		PayloadType: types.PayloadTypeIPMI, PayloadEncrypted: true, PayloadAuthenticated: true, SessionID: sessionID, Sequence: sequence,
	}, payload)
	padding := types.IntegrityPadLen(types.SessionHeader20SizeMin, len(payload))
	packet = append(packet, bytes.Repeat([]byte{0xff}, padding)...)
	packet = append(packet, uint8(padding), nextHeader) //nolint:gosec // It is at most 3.
	signature, err := crypto.SessionIntegrityAuthCode(k.integrity, packet[rmcpHeaderLength:], k.k1, "")
	return append(packet, signature...), err
}

// unseal returns the message in a packet that was signed with these keys.
func (k *keys) unseal(packet []byte) (message []byte, ok bool) {
	length, _ := crypto.IntegrityAuthCodeLen(k.integrity)
	end := len(packet) - length
	if end < rmcpHeaderLength {
		return nil, false
	}
	signature, err := crypto.SessionIntegrityAuthCode(k.integrity, packet[rmcpHeaderLength:end], k.k1, "")
	if err != nil || !hmac.Equal(signature, packet[end:]) {
		return nil, false
	}
	var frame types.Rmcp
	if frame.Unpack(packet) != nil || frame.Session20 == nil {
		return nil, false
	}
	payload := frame.Session20.SessionPayload
	// The library panics on a part of a block.
	if frame.Session20.SessionHeader20.PayloadType != types.PayloadTypeIPMI || len(payload)%aes.BlockSize != 0 {
		return nil, false
	}
	message, err = crypto.DecryptAESPayload(payload, k.k2)
	return message, err == nil
}
