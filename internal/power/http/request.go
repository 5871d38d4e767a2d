package http

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// request is a declared request with its credentials filled in.
type request struct {
	// name is its field in the spec.
	name string
	// host is all that a message may show: a path can hold a webhook's secret.
	host   string
	method string
	url    string
	header http.Header
	body   string
	// authenticated is set if it carries something of the Secret.
	authenticated bool
}

func newRequest(name string, spec *infrav1.HTTPRequest, c *credentials) (*request, error) {
	r := &request{name: name, method: spec.Method, body: spec.Body, header: http.Header{}}
	r.authenticated = c.kind != "" && c.kind != infrav1.AuthenticationPlaceholders
	switch {
	case r.method == "" && r.body == "":
		r.method = http.MethodGet
	case r.method == "":
		r.method = http.MethodPost
	case !slices.Contains([]string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch}, r.method):
		return nil, invalidf(name+".method", "is not GET, POST, PUT or PATCH. Correct it.")
	}
	if placeholder.MatchString(r.body) {
		return nil, misplaced(name + ".body")
	}
	if err := r.setURL(spec.URL, c); err != nil {
		return nil, err
	}
	if err := r.setHeaders(spec.Headers, c); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *request) setURL(text string, c *credentials) error {
	name := r.name + ".url"
	base, query, _ := strings.Cut(strings.TrimSpace(text), "?")
	if placeholder.MatchString(base) {
		return misplaced(name)
	}
	if strings.Contains(text, "#") {
		return invalidf(name, "has a #, after which nothing would be sent. Write it as %%23.")
	}
	// The parser's error would repeat the URL.
	parsed, err := url.Parse(base)
	if err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.Hostname() == "" || parsed.User != nil {
		return invalidf(name, "is not an http:// or https:// URL without user:password@. Correct it.")
	}
	if parsed.RawQuery, err = r.fill(name, escapeQuery(query), c, forQuery); err != nil {
		return err
	}
	r.host, r.url = strings.ToValidUTF8(parsed.Host, "?"), parsed.String()
	return nil
}

func (r *request) setHeaders(headers map[string]string, c *credentials) error {
	name := r.name + ".headers"
	for _, key := range slices.Sorted(maps.Keys(headers)) {
		canonical := http.CanonicalHeaderKey(key)
		switch {
		case placeholder.MatchString(key), canonical == "Host" && placeholder.MatchString(headers[key]):
			return misplaced(name)
		case !httpguts.ValidHeaderFieldName(key):
			// It may be a whole header line, with its value.
			return invalidf(name, "has a key that is no header's name. Correct it.")
		case !httpguts.ValidHeaderFieldValue(headers[key]), canonical == "Host" && !httpguts.ValidHostHeader(headers[key]):
			return invalidf(name, "has a line end or another character that %s cannot carry. Remove it.", canonical)
		case r.header[canonical] != nil:
			return invalidf(name, "has %s twice. Remove one.", canonical)
		case canonical == "Content-Length", canonical == "Transfer-Encoding", canonical == "Trailer":
			return invalidf(name, "has %s, which follows from the body. Remove it.", canonical)
		case canonical == "Authorization" && c.kind != "" && c.kind != infrav1.AuthenticationPlaceholders:
			return invalidf(name, "has Authorization, which %s authentication sets too. Remove it, or use Placeholders.", c.kind)
		}
		value, err := r.fill(name, headers[key], c, c.forHeader)
		if err != nil {
			return err
		}
		r.header.Set(canonical, value)
	}
	if c.authorization != "" {
		r.header.Set("Authorization", c.authorization)
	}
	if r.body != "" && r.header["Content-Type"] == nil {
		r.header.Set("Content-Type", "application/json")
	}
	return nil
}

func (r *request) fill(name, text string, c *credentials, escape func(key, value string) (string, error)) (string, error) {
	if !placeholder.MatchString(text) {
		return text, nil
	}
	if c.secretName == "" {
		return "", invalidf(name, "has a placeholder, and there is no Secret. Set authentication and credentialsRef.")
	}
	r.authenticated = true
	return c.fill(text, escape)
}

// forQuery writes a space as %20, since small devices do not all read + as one.
func forQuery(_, value string) (string, error) {
	return strings.ReplaceAll(url.QueryEscape(value), "+", "%20"), nil
}

// escapeQuery escapes what a browser would. net/http sends a query as it is, even with spaces.
func escapeQuery(query string) string {
	var escaped strings.Builder
	for _, b := range []byte(query) {
		if b <= ' ' || b > '~' || b == '"' || b == '<' || b == '>' {
			fmt.Fprintf(&escaped, "%%%02X", b)
		} else {
			escaped.WriteByte(b)
		}
	}
	return escaped.String()
}

func misplaced(name string) error {
	return invalidf(name, "has a placeholder where none is filled in. Move it to the URL's query or a header's value.")
}
