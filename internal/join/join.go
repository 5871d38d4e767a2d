// Package join runs a Machine's bootstrap data on a host, and undoes that.
package join

import (
	"context"
	"time"
)

// Shell runs a script on a host.
type Shell interface {
	// RunAsRoot feeds script to sh, and returns what it printed. Every error is a *power.Fault.
	RunAsRoot(ctx context.Context, script []byte) (stdout string, err error)
}

// Kind is what a Run does.
type Kind string

const (
	// Bootstrap joins the host. It refuses one that has a membership.
	Bootstrap Kind = "Bootstrap"
	// Reset ends any other run, and undoes a join. It refuses a membership that
	// was not made for this Owner.
	Reset Kind = "Reset"
)

// Run is one piece of work on a host. It goes on by itself once it is started.
type Run struct {
	Kind Kind
	// ID names the run, in digits. The host starts none twice.
	ID string
	// Owner is the namespace and name of the PowerHost.
	Owner string
	// NodeName and Address fill the variables of the bootstrap data.
	NodeName, Address string
	// Data is what a Bootstrap runs.
	Data *Data
	// ResetCommand is what a Reset runs. Empty means the default.
	ResetCommand string
	// Timeout is when the caller gives up on the run. Zero means never.
	Timeout time.Duration
}

// maxBootWait outlasts the two minutes after which systemd gives up on the network.
const maxBootWait = 3 * time.Minute

// bootWaitSeconds is how long a Bootstrap waits for the host's boot. It leaves most of the time to the join.
func (r Run) bootWaitSeconds() int {
	if r.Timeout == 0 {
		return int(maxBootWait.Seconds())
	}
	return int(min(maxBootWait, r.Timeout/3).Seconds())
}

// Phase is how far a Run has come.
type Phase string

const (
	// Running has not ended.
	Running Phase = "Running"
	// Succeeded has ended well.
	Succeeded Phase = "Succeeded"
	// Failed may have left anything behind.
	Failed Phase = "Failed"
	// Refused met a membership that is not ours, and has changed nothing.
	Refused Phase = "Refused"
)

// Progress is what a host says of a Run.
type Progress struct {
	// ID is that of the Run.
	ID    string
	Phase Phase
	// Message explains Failed, Refused and a Running that waits, in whole sentences and without any secret.
	Message string
	// BootID is the host's present one.
	BootID string
}

// Inspection is what a host shows of its membership.
type Inspection struct {
	BootID string
	// Member is set if the host has a kubelet's credentials for any cluster.
	Member bool
	// CertificateExpiry is that of the kubelet's client certificate, or zero.
	CertificateExpiry time.Time
}
