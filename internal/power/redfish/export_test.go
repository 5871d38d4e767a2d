package redfish

import "net/http"

// SendBy replaces the network, which would keep virtual time from passing.
func (m *Method) SendBy(base http.RoundTripper) { m.client.Transport = transport{base} }
