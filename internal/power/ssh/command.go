package ssh

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"sync"

	"golang.org/x/crypto/ssh"
)

// maxOutput holds the interface list of a Node with thousands of pods.
const maxOutput = 256 << 10

// progress is how far a command is known to have come.
type progress int

const (
	// notSent never left this machine.
	notSent progress = iota
	// rejected was turned down by sshd.
	rejected
	// unconfirmed was sent, and we stopped hearing or listening.
	unconfirmed
	// cutOff started, and ended without an exit status.
	cutOff
	// exited has an exit status.
	exited
)

type outcome struct {
	progress       progress
	status         uint32
	stdout, stderr string
	// started is set once sshd has confirmed the command.
	started bool
	// err is set for notSent and unconfirmed.
	err error
}

func (o outcome) succeeded() bool { return o.progress == exited && o.status == 0 }

// privileged leaves the command plain, so that a sudoers line can name it.
func (c *connection) privileged(command string) string {
	if c.isRoot() {
		return command
	}
	return "sudo -n " + command
}

func (c *connection) isRoot() bool { return c.config.Credentials.username == "root" }

func (c *connection) run(ctx context.Context, command string) outcome {
	return c.feed(ctx, command, nil)
}

// feed uses a bare channel because ssh.Session does not tell a refused request
// from a lost one, and puts the command line in its errors.
func (c *connection) feed(ctx context.Context, command string, stdin []byte) outcome {
	channel, requests, err := c.openSession(ctx)
	// The socket closes a moment after the context ends, so it is no guard.
	if ctx.Err() != nil {
		return outcome{progress: notSent, err: context.Cause(ctx)}
	}
	if err != nil {
		return outcome{progress: notSent, err: err}
	}
	defer channel.Close()

	var (
		o       = outcome{progress: cutOff}
		readers sync.WaitGroup
	)
	readers.Go(func() { o.stdout = readCapped(channel) })
	readers.Go(func() { o.stderr = readCapped(channel.Stderr()) })
	readers.Go(func() {
		for request := range requests {
			var exit struct{ Status uint32 }
			if request.Type == "exit-status" && ssh.Unmarshal(request.Payload, &exit) == nil {
				o.progress, o.status = exited, exit.Status
			}
			_ = request.Reply(false, nil)
		}
	})

	started, err := channel.SendRequest("exec", true, ssh.Marshal(struct{ Command string }{command}))
	if err != nil {
		return outcome{progress: unconfirmed, err: cmp.Or(context.Cause(ctx), err)}
	}
	if !started {
		return outcome{progress: rejected}
	}
	// A command that ends without reading says why by its exit status.
	_, _ = channel.Write(stdin)
	_ = channel.CloseWrite()
	readers.Wait()
	o.started = true
	if o.progress == cutOff && ctx.Err() != nil {
		o.progress, o.err = unconfirmed, context.Cause(ctx)
	}
	return o
}

// openSession watches ctx itself: the library can wait forever for a channel that
// is opened in the instant that the connection dies.
func (c *connection) openSession(ctx context.Context) (ssh.Channel, <-chan *ssh.Request, error) {
	var (
		channel  ssh.Channel
		requests <-chan *ssh.Request
		err      error
		done     = make(chan struct{})
	)
	go func() {
		defer close(done)
		channel, requests, err = c.client.OpenChannel("session", nil)
	}()
	select {
	case <-done:
		return channel, requests, err
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
}

func readCapped(r io.Reader) string {
	kept, _ := io.ReadAll(io.LimitReader(r, maxOutput))
	// The command blocks unless the rest is read too.
	_, _ = io.Copy(io.Discard, r)
	return string(kept)
}

// describe says why a command failed, in words that are safe to publish.
func (c *connection) describe(o outcome) string {
	switch o.progress {
	case rejected:
		return "sshd refused to run it"
	case cutOff:
		return "it ended without an exit status"
	case exited:
		if said := c.config.quote(o.stderr + "\n" + o.stdout); said != "" {
			return fmt.Sprintf("exit status %d: %s", o.status, said)
		}
		return fmt.Sprintf("exit status %d", o.status)
	default:
		return c.config.quote(o.err.Error())
	}
}
