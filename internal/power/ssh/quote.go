package ssh

import (
	"net"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/hostcmd"
)

// quote makes text from a host fit for a condition.
func (c Config) quote(text string) string {
	// sudo repeats a command line that it refuses, with the SecureOn password in it.
	return hostcmd.Quote(text, net.HardwareAddr(c.SecureOn).String(), c.Credentials.password)
}
