package web

import (
	"net/http"
	"net/url"
	"strings"
)

const maxRedirects = 5

// redirectError completes the sentence "The device redirects ...". It leaves out
// the destination, which the device chose and may have built from the request.
type redirectError string

func (e redirectError) Error() string { return "the device redirects " + string(e) }

func checkRedirect(next *http.Request, via []*http.Request) error {
	last := via[len(via)-1]
	from, to := last.URL, next.URL
	upgrade := from.Scheme == "http" && to.Scheme == "https"
	switch {
	case !strings.EqualFold(from.Hostname(), to.Hostname()):
		return redirectError("to another host, which must not get the credentials")
	case !upgrade && from.Scheme != to.Scheme:
		return redirectError("to a protocol other than HTTPS")
	case !upgrade && port(from) != port(to):
		return redirectError("to another port, which must not get the credentials")
	case next.Method != last.Method:
		return redirectError("a " + last.Method + " in a way that would turn it into a " + next.Method)
	case len(via) > maxRedirects:
		return redirectError("again and again")
	}
	// It would copy a query with credentials into the device's log.
	next.Header.Del("Referer")
	return nil
}

func port(u *url.URL) string {
	switch {
	case u.Port() != "":
		return u.Port()
	case u.Scheme == "http":
		return "80"
	default:
		return "443"
	}
}
