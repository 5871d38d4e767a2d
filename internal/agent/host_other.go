//go:build !linux

package agent

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/hostcmd"
)

// ThisHost returns a machine without a boot ID, which is never put to sleep: only Linux has one.
func ThisHost() Host {
	return Host{
		Root:   os.DevNull,
		Exec:   func(context.Context, string, []string, []string) (Exit, error) { return Exit{}, errors.ErrUnsupported },
		Slept:  func() time.Duration { return 0 },
		WakeOn: func(string) (hostcmd.WakeOn, error) { return "", errors.ErrUnsupported },
	}
}
