package ssh

import (
	"context"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/ssh/kubeletcert"
)

// certificateWait is how long a shutdown waits for something that it can do without.
const certificateWait = 3 * time.Second

// RunAsRoot feeds script to sh, and returns what it printed. The script is in no
// command line, but the output of one that fails is quoted in the fault.
func (m *Method) RunAsRoot(ctx context.Context, script []byte) (string, error) {
	c := m.config.Kept.take(ctx)
	if c == nil {
		var err error
		if c, err = connect(ctx, m.config); err != nil {
			return "", err
		}
	}
	command, target := c.privileged("sh"), m.config.target()
	o := c.feed(ctx, command, script)
	if o.progress == exited {
		m.config.Kept.keep(c)
	} else {
		c.close()
	}
	// What a script prints is for its caller to redact.
	stdout := o.stdout
	o.stdout = ""
	switch {
	case o.succeeded():
		return stdout, nil
	case o.progress == notSent:
		return "", m.config.unreachable(o.err)
	case o.progress == unconfirmed, o.progress == cutOff:
		fault := power.Faultf(infrav1.HostUnreachableReason,
			"No answer from %s to %q (%s). If that lasts, check the network and the host's journal.", target, command, c.describe(o))
		fault.MaybeDelivered = true
		return "", fault
	case c.sudoFailed(o):
		return "", c.explainFailure(command, o)
	}
	return "", power.Faultf(infrav1.HostUnreachableReason,
		"%q failed on %s (%s). Check that the user of Secret %q may run commands, and that /run and /var/lib can be written.",
		command, target, c.describe(o), m.config.Credentials.secretName)
}

// certificateExpiry returns zero where it may not ask, or gets no answer.
func (c *connection) certificateExpiry(ctx context.Context) time.Time {
	if !c.isRoot() && !c.config.MayUseAnySudo {
		return time.Time{}
	}
	// A command that hangs ends only with the connection, which the shutdown needs.
	printed := make(chan string, 1)
	go func() { printed <- c.feed(ctx, c.privileged("sh"), []byte(kubeletcert.Script)).stdout }()
	select {
	case stdout := <-printed:
		return kubeletcert.Expiry(stdout)
	case <-time.After(certificateWait):
		return time.Time{}
	}
}
