package ipmi

import (
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"time"
)

// maxPacket is well above the longest answer to anything that is asked here.
const maxPacket = 1024

// timing is the timeouts of a Method.
type timing struct {
	// waits holds how long to wait after each sending of a request.
	waits []time.Duration
	// spacing is the pause between an answer and the next command. Some BMCs crash without one.
	spacing time.Duration
	// grace is how long a call may outlast its context, to leave no session behind.
	grace time.Duration
}

var defaultTiming = timing{
	waits:   []time.Duration{time.Second, 2 * time.Second, 17 * time.Second},
	spacing: 100 * time.Millisecond,
	grace:   300 * time.Millisecond,
}

// once is the whole timeout, spent on one sending.
func (t timing) once() []time.Duration {
	var sum time.Duration
	for _, wait := range t.waits {
		sum += wait
	}
	return []time.Duration{sum}
}

// after returns the timing for a BMC whose first answer took so long. Repeats
// would only queue up in a slow one, and each in a login voids the answer before.
func (t timing) after(took time.Duration) timing {
	if took > t.waits[0] {
		t.waits = slices.Clone(t.waits)
		for i := range t.waits {
			// The repeats of the first request may still be ahead of the next.
			t.waits[i] += time.Duration(len(t.waits)) * took
		}
	}
	return t
}

// link is a UDP socket to a BMC.
type link struct {
	conn   net.Conn
	timing timing
	// sent counts the packets that have left.
	sent int
}

func dial(ctx context.Context, address string, t timing) (*link, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	conn, err := (&net.Dialer{}).DialContext(ctx, "udp", address)
	if err != nil {
		return nil, err
	}
	return &link{conn: conn, timing: t}, nil
}

func (l *link) send(packet []byte) error {
	if _, err := l.conn.Write(packet); err != nil {
		return err
	}
	l.sent++
	return nil
}

// verdict is what a packet is to the request that waits.
type verdict int

const (
	// noise cannot be read, or is not signed by the BMC.
	noise verdict = iota
	// stale answers an earlier request.
	stale
	answer
)

// exchange sends a request once for each of the waits, until judge finds the answer.
// When ctx ends it sends no more, and awaits the answer for as long as linger says.
func (l *link) exchange(ctx context.Context, waits []time.Duration, linger time.Duration,
	request func() ([]byte, error), judge func(packet []byte) verdict,
) error {
	listening, stop := outlast(ctx, linger)
	defer stop()
	failure := errSilent
	for _, wait := range waits {
		if ctx.Err() != nil {
			break
		}
		packet, err := request()
		if err != nil {
			return err
		}
		if err := l.send(packet); err != nil {
			return err
		}
		switch err := l.await(listening, wait, judge); {
		case errors.Is(err, errUnreadable):
			failure = err
		case !errors.Is(err, errSilent):
			return err
		}
	}
	return failure
}

func (l *link) await(ctx context.Context, wait time.Duration, judge func([]byte) verdict) error {
	if err := l.conn.SetReadDeadline(time.Now().Add(wait)); err != nil {
		return err
	}
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = l.conn.SetReadDeadline(time.Now())
		close(interrupted)
	})
	defer func() {
		// An interruption that came late would end the next wait.
		if !stop() {
			<-interrupted
		}
	}()

	failure, buffer := errSilent, make([]byte, maxPacket)
	for {
		n, err := l.conn.Read(buffer)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return failure
		}
		if err != nil {
			return err
		}
		switch judge(buffer[:n:n]) {
		case answer:
			return nil
		case noise:
			failure = errUnreadable
		case stale:
		}
	}
}

// outlast returns a context that ends a while after its parent.
func outlast(parent context.Context, by time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() {
		pause(ctx, by)
		cancel()
	})
	return ctx, func() {
		stop()
		cancel()
	}
}

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}
