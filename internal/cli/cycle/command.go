// Package cycle is kubectl powerhost test.
package cycle

import (
	"github.com/spf13/cobra"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
)

// NewCommand returns the command.
func NewCommand(_ *plugin.Env) *cobra.Command { return &cobra.Command{Use: "test"} }
