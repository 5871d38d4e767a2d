package ipmi

import (
	"context"
	"time"

	"github.com/bougou/go-ipmi/pkg/command/app"
	"github.com/bougou/go-ipmi/pkg/rmcpplus"
	"github.com/bougou/go-ipmi/pkg/types"
)

// session is one login to a BMC. It serves one call, in one goroutine.
type session struct {
	link  *link
	suite types.CipherSuiteID
	// ownID and bmcID are what the two ends call the session.
	ownID, bmcID uint32
	// keys is set from the moment at which the BMC may hold the session active.
	keys *keys
	// halfOpen lists the sessions that the BMC has granted and no login has completed.
	halfOpen []uint32

	// These count the steps of the login, the commands, and the signed packets.
	tag, command uint8
	sequence     uint32
}

// ask runs a command that is safe to repeat.
func (s *session) ask(ctx context.Context, request types.Request, response types.Response) error {
	return s.askWithin(ctx, s.link.timing.waits, request, response)
}

func (s *session) askWithin(ctx context.Context, waits []time.Duration, request types.Request, response types.Response) error {
	pause(ctx, s.link.timing.spacing)
	return s.run(ctx, waits, request, response)
}

func (s *session) run(ctx context.Context, waits []time.Duration, request types.Request, response types.Response) error {
	s.command++
	var reply types.IPMIResponse
	err := s.link.exchange(ctx, waits, 0, func() ([]byte, error) {
		message := packCommand(request, s.command)
		if s.keys == nil {
			return packV15(message), nil
		}
		// A BMC drops a packet whose sequence number it has seen, so each sending has its own.
		s.sequence++
		return s.keys.seal(s.bmcID, s.sequence, message)
	}, func(packet []byte) verdict {
		kind, message, ok := unpack(packet)
		if ok && s.noteSetup(kind, message) {
			return stale
		}
		if s.keys != nil {
			message, ok = s.keys.unseal(packet)
		}
		reply = types.IPMIResponse{}
		switch {
		case !ok || reply.Unpack(message) != nil:
			return noise
		case reply.RequesterSequence != s.command || reply.Command != request.Command().ID || reply.NetFn != request.Command().NetFn+1:
			return stale
		}
		return answer
	})
	switch {
	case err != nil:
		return err
	case reply.CompletionCode != 0:
		return refusal{request.Command(), types.CompletionCode(reply.CompletionCode)}
	case response.Unpack(reply.Data) != nil:
		return errUnreadable
	}
	return nil
}

// close gives back all that the BMC holds for this call, also when ctx has ended: a BMC
// has as few as four sessions, and frees a forgotten one only after a minute.
func (s *session) close(ctx context.Context) {
	defer s.link.conn.Close()
	if s.keys != nil {
		pause(ctx, s.link.timing.spacing)
		lasting, stop := outlast(ctx, s.link.timing.grace)
		defer stop()
		// A BMC that has closed the session answers no repeat, so the waits stay short.
		wait := s.link.timing.waits[0]
		_ = s.run(lasting, []time.Duration{wait, wait}, &app.CloseSessionRequest{SessionID: s.bmcID}, &app.CloseSessionResponse{})
	}
	for _, id := range s.halfOpen {
		// The third step with an error is how a client gives up a login.
		giveUp := rmcpplus.RAKPMessage3{RmcpStatusCode: types.RmcpStatusCodeInvalidIntegrityCheckValue, ManagedSystemSessionID: id}
		_ = s.link.send(packSetup(types.PayloadTypeRAKPMessage3, giveUp.Pack()))
	}
}
