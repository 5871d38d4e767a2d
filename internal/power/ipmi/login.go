package ipmi

import (
	"context"
	"crypto/hmac"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/bougou/go-ipmi/pkg/command/app"
	"github.com/bougou/go-ipmi/pkg/crypto"
	"github.com/bougou/go-ipmi/pkg/rmcpplus"
	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// privilege is the least that may switch the power. Reading asks for it too, so
// that a user without it shows before the host is needed.
const privilege = types.PrivilegeLevelOperator

// logIn shows the credentials once. The choice of a suite comes before that, and is no login.
func (s *session) logIn(ctx context.Context, login power.Login, suites []types.CipherSuiteID) error {
	began := time.Now()
	if err := s.greet(ctx); err != nil {
		return err
	}
	s.link.timing = s.link.timing.after(time.Since(began))
	if err := s.negotiate(ctx, suites); err != nil {
		return err
	}
	if err := s.authenticate(ctx, login); err != nil {
		return err
	}
	return s.ask(ctx, &app.SetSessionPrivilegeLevelRequest{PrivilegeLevel: privilege}, &app.SetSessionPrivilegeLevelResponse{})
}

func (s *session) greet(ctx context.Context) error {
	var offer app.GetChannelAuthenticationCapabilitiesResponse
	err := s.run(ctx, s.link.timing.waits, &app.GetChannelAuthenticationCapabilitiesRequest{
		IPMIv20Extended: true, ChannelNumber: types.ChannelNumberSelf, MaximumPrivilegeLevel: privilege,
	}, &offer)
	// An IPMI 1.5 BMC may take the question about 2.0 for a bad field.
	refused, isRefusal := errors.AsType[refusal](err)
	if isRefusal && refused.code == types.CodeRequestDataFieldInvalid || err == nil && !offer.SupportIPMIv20 {
		return errOnlyV15
	}
	return err
}

func (s *session) negotiate(ctx context.Context, suites []types.CipherSuiteID) error {
	s.ownID = binary.LittleEndian.Uint32(crypto.RandomBytes(4)) | 1 // Zero means no session.
	failure := errNoSuite
	for _, suite := range suites {
		// BMCs turn down a suite with all kinds of status, and with silence.
		err := s.open(ctx, suite)
		if err == nil {
			return nil
		}
		if !errors.Is(err, errNoSuite) {
			failure = err
		}
	}
	return failure
}

func (s *session) open(ctx context.Context, suite types.CipherSuiteID) error {
	auth, integrity, crypt, _ := types.GetCipherSuiteAlgorithms(suite)
	request := rmcpplus.OpenSessionRequest{RequestedMaximumPrivilegeLevel: privilege, RemoteConsoleSessionID: s.ownID}
	request.AuthenticationPayload, request.IntegrityPayload, request.ConfidentialityPayload = rmcpplus.NewAlgorithmPayloads(auth, integrity, crypt)
	var granted rmcpplus.OpenSessionResponse
	status, err := s.step(ctx, types.PayloadTypeRmcpOpenSessionRequest, request.Pack(), granted.Unpack)
	switch {
	case err != nil:
		return err
	case outOfSessions(status):
		return errNoSessions
	case status != types.RmcpStatusCodeNoErrors,
		granted.AuthAlg != request.AuthAlg, granted.IntegrityAlg != request.IntegrityAlg, granted.CryptAlg != request.CryptAlg:
		return errNoSuite
	}
	s.suite, s.bmcID = suite, granted.ManagedSystemSessionID
	return nil
}

// authenticate is RAKP, in which the BMC proves that it knows the password, and then the client does.
func (s *session) authenticate(ctx context.Context, login power.Login) error {
	auth, integrity, _, _ := types.GetCipherSuiteAlgorithms(s.suite)
	password := crypto.PadPassword20([]byte(login.Password))

	first := rmcpplus.RAKPMessage1{
		ManagedSystemSessionID:         s.bmcID,
		RemoteConsoleRandomNumber:      [16]byte(crypto.RandomBytes(16)),
		NameOnlyLookup:                 true,
		RequestedMaximumPrivilegeLevel: privilege,
		UsernameLength:                 uint8(len(login.Username)), //nolint:gosec // New has checked it.
		Username:                       []byte(login.Username),
	}
	second := rmcpplus.RAKPMessage2{AuthAlg: auth}
	if err := s.loginStep(ctx, types.PayloadTypeRAKPMessage1, first.Pack(), second.Unpack); err != nil {
		return err
	}
	ours, theirs, guid := first.RemoteConsoleRandomNumber[:], second.ManagedSystemRandomNumber[:], second.ManagedSystemGUID[:]
	expected, err := crypto.RAKP2AuthCode(auth, s.ownID, s.bmcID, ours, theirs, guid, first.Role(), login.Username, password)
	if err != nil {
		return err
	}
	if !hmac.Equal(expected, second.KeyExchangeAuthenticationCode) {
		return errWrongLogin
	}

	proof, err := crypto.RAKP3AuthCode(auth, theirs, s.ownID, first.Role(), login.Username, password)
	if err != nil {
		return err
	}
	sessionKey, k1, k2, err := crypto.DeriveSessionKeys(auth, ours, theirs, first.Role(), login.Username, password)
	if err != nil {
		return err
	}
	if expected, err = crypto.RAKP4ICV(auth, ours, s.bmcID, guid, sessionKey); err != nil {
		return err
	}
	third := rmcpplus.RAKPMessage3{ManagedSystemSessionID: s.bmcID, KeyExchangeAuthenticationCode: proof}
	fourth := rmcpplus.RAKPMessage4{AuthAlg: auth}
	err = s.loginStep(ctx, types.PayloadTypeRAKPMessage3, third.Pack(), fourth.Unpack)
	switch {
	case errors.Is(err, errWrongLogin), errors.Is(err, errWrongRole), errors.Is(err, errNoSessions):
		return err
	case err == nil && !hmac.Equal(expected, fourth.IntegrityCheckValue):
		return errBMCKey
	}
	// With its answer lost, the session may be active all the same.
	s.keys = &keys{integrity: integrity, k1: k1, k2: k2}
	if err == nil {
		s.forget(s.bmcID)
	}
	return err
}

func (s *session) loginStep(ctx context.Context, kind types.PayloadType, payload []byte, read func([]byte) error) error {
	status, err := s.step(ctx, kind, payload, read)
	if err != nil || status == types.RmcpStatusCodeNoErrors {
		return err
	}
	switch status {
	case types.RmcpStatusCodeInvalidRole, types.RmcpStatusCodeUnauthorizedRoleOfPriLevel:
		err = errWrongRole
	case types.RmcpStatusCodeUnauthorizedName, types.RmcpStatusCodeInvalidNameLength, types.RmcpStatusCodeInvalidIntegrityCheckValue,
		types.RmcpStatusCodeIllegalParameter: // The last is ipmi_sim's word for an unknown user.
		err = errWrongLogin
	default:
		if outOfSessions(status) {
			return errNoSessions
		}
		return errSessionLost
	}
	// The BMC has ended the session, and might count giving it up as a second failure.
	s.forget(s.bmcID)
	return err
}

// step sends one message of the login. Each starts with a tag, and its answer with that tag and a status.
func (s *session) step(ctx context.Context, kind types.PayloadType, payload []byte, read func([]byte) error) (types.RmcpStatusCode, error) {
	var status types.RmcpStatusCode
	oldest := s.tag + 1
	// An answer that is on its way names a session to give back, so it is worth the grace.
	err := s.link.exchange(ctx, s.link.timing.waits, s.link.timing.grace, func() ([]byte, error) {
		s.tag++
		if kind == types.PayloadTypeRAKPMessage1 {
			// A BMC may draw a new random number for each sending, and then takes only the last.
			oldest = s.tag
		}
		payload[0] = s.tag
		return packSetup(kind, payload), nil
	}, func(packet []byte) verdict {
		got, reply, ok := unpack(packet)
		if !ok || len(reply) < 2 {
			return noise
		}
		s.noteSetup(got, reply)
		tag, code := reply[0], types.RmcpStatusCode(reply[1])
		// OpenBMC leaves the tag out of most refusals in RAKP. That of a suite needs one, since several are proposed.
		untagged := tag == 0 && code != types.RmcpStatusCodeNoErrors && kind != types.PayloadTypeRmcpOpenSessionRequest
		if got != kind+1 || !untagged && (tag < oldest || tag > s.tag) {
			return stale
		}
		// An error is not read further: ipmi_sim's has these two bytes only.
		if status = code; status == types.RmcpStatusCodeNoErrors && read(reply) != nil {
			return noise
		}
		return answer
	})
	return status, err
}

// noteSetup says whether a payload belongs to the login, and remembers a session that
// it grants: a slow BMC grants one for each sending of the request.
func (s *session) noteSetup(kind types.PayloadType, payload []byte) bool {
	var granted rmcpplus.OpenSessionResponse
	if kind == types.PayloadTypeRmcpOpenSessionResponse && granted.Unpack(payload) == nil && granted.RemoteConsoleSessionID == s.ownID {
		id := granted.ManagedSystemSessionID
		if id != 0 && id != s.bmcID && !slices.Contains(s.halfOpen, id) && len(s.halfOpen) < int(s.tag) {
			s.halfOpen = append(s.halfOpen, id)
		}
	}
	return kind >= types.PayloadTypeRmcpOpenSessionResponse && kind <= types.PayloadTypeRAKPMessage4
}

func (s *session) forget(id uint32) {
	s.halfOpen = slices.DeleteFunc(s.halfOpen, func(other uint32) bool { return other == id })
}

func outOfSessions(status types.RmcpStatusCode) bool {
	return status == types.RmcpStatusCodeNoResToCreateSess || status == types.RmcpStatusCodeNoResToCreateSessAtRole
}
