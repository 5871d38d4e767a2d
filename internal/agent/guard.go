package agent

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

const (
	bootIDFile = "/proc/sys/kernel/random/boot_id"
	// markerDir is emptied by a boot, and kept by a suspension.
	markerDir = "/run/powerhost"
	// lastSleepFile holds the time at which an agent last gave the command.
	lastSleepFile = markerDir + "/last-sleep"
)

// guard keeps an order from ending any run of the host but the one that it was meant for.
type guard struct {
	host  Host
	order SleepOrder
	slept time.Duration
}

// admit lets an order in once, and only on its own boot.
func admit(host Host, order SleepOrder) (*guard, error) {
	g := &guard{host: host, order: order, slept: host.Slept()}
	if err := checkBoot(host, order); err != nil {
		return nil, err
	}
	switch err := g.mark(); {
	case errors.Is(err, os.ErrExist):
		fault := stale("has been carried out before")
		fault.MaybeDelivered = true
		return nil, fault
	case err != nil:
		return nil, unwritable(err)
	}
	if err := g.stillMeant(); err != nil {
		return nil, err
	}
	return g, nil
}

func checkBoot(host Host, order SleepOrder) error {
	bootID, err := host.read(bootIDFile)
	switch {
	case err != nil:
		return power.Faultf(infrav1.WrongHostReason,
			"Cannot read the host's boot ID (%v), so it was left running. Check that the pod may be privileged and share the host's processes.", err)
	case bootID == "" || !strings.EqualFold(bootID, order.BootID):
		return power.Faultf(infrav1.WrongHostReason,
			"The host has boot ID %q but the drained Node has %q, so it was left running. Unless it has just rebooted, check spec.nodeName.", bootID, order.BootID)
	}
	return nil
}

func (g *guard) mark() error {
	dir := filepath.Join(g.host.Root, markerDir)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	marker, err := os.OpenFile(filepath.Clean(filepath.Join(dir, "sleep-"+g.order.Attempt)), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return marker.Close()
}

// stillMeant covers what neither boot ID nor marker does: a pod that had not
// acted yet when something else suspended the host.
func (g *guard) stillMeant() error {
	if time.Now().After(g.order.Expires) {
		return stale("came too late")
	}
	text, _ := g.host.read(lastSleepFile)
	last, _ := time.Parse(time.RFC3339Nano, text)
	// A time in the future is from before the clock was set back, and must not block every order.
	if last.After(g.order.Issued) && !last.After(time.Now()) || g.host.Slept()-g.slept > time.Second {
		return stale("is older than the host's last sleep")
	}
	return nil
}

// commit is the last step before the command. It voids every order issued so
// far, until undo says that the command was refused.
func (g *guard) commit() (undo func(), err error) {
	if err := g.stillMeant(); err != nil {
		return nil, err
	}
	before, _ := g.host.read(lastSleepFile)
	write := func(text string) error {
		return os.WriteFile(filepath.Join(g.host.Root, lastSleepFile), []byte(text), 0o600)
	}
	if err := write(time.Now().Format(time.RFC3339Nano)); err != nil {
		return nil, unwritable(err)
	}
	return func() { _ = write(before) }, nil
}

func stale(why string) *power.Fault {
	return power.Faultf(infrav1.ShutdownFailedReason,
		"The order to sleep %s, so the agent did nothing. If that recurs, check how long the Node takes to start a pod, and its clock.", why)
}

func unwritable(err error) *power.Fault {
	if path, ok := errors.AsType[*os.PathError](err); ok {
		// The name is new each time, and would make each message a new one.
		err = path.Err
	}
	return power.Faultf(infrav1.ShutdownFailedReason, "Cannot write to the host's %s (%v), so it was left running. Make /run writable.", markerDir, err)
}
