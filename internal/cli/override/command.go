// Package override is kubectl powerhost wake, sleep, hold and auto.
package override

import (
	"github.com/spf13/cobra"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
)

// NewCommands returns the commands.
func NewCommands(_ *plugin.Env) []*cobra.Command { return nil }
