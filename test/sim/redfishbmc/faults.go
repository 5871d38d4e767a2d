package redfishbmc

import (
	"bytes"
	"io"
	"net/http"
)

// Faults are the ways in which a BMC misbehaves.
type Faults struct {
	// Hang answers nothing until the client gives up.
	Hang bool
	// Garbage answers with status 200 and bytes that are not JSON.
	Garbage bool
	// HugeBody answers with status 200 and 64 MiB of JSON.
	HugeBody bool
	// RedirectTo is an origin, such as "https://127.0.0.1:8443", to which requests are redirected.
	RedirectTo string
	// OnlyResets limits the four faults above to reset requests.
	OnlyResets bool

	// FalseUnauthorized is how many of the next good logins get a 401.
	FalseUnauthorized int
	// LockAfter refuses every login once so many have failed.
	LockAfter int
	// ReadOnly answers resets with 403.
	ReadOnly bool
	// Unlicensed answers 403 to every good login under this path, as a Supermicro does.
	Unlicensed string
	// KnowsNoName answers 400 unless the Host header is its IP address, as an iDRAC 9 does.
	KnowsNoName bool

	// NoSoftOff neither lists nor takes GracefulShutdown or PushPowerButton.
	NoSoftOff bool
	// IgnoreSoftOff takes either from a running host, and does nothing.
	IgnoreSoftOff bool
	// RefuseResets is the status for every reset, as just after the opposite change.
	RefuseResets int
	// RefuseRedundant is the status for a reset to the state that the chassis is in.
	RefuseRedundant int
	// FailAfterReset is the status for a reset that was obeyed.
	FailAfterReset int
	// BeforeReset runs when a reset arrives, so that a test can win a race with it.
	BeforeReset func()
	// AfterRead runs when a resource has been read, and before it is sent.
	AfterRead func(path string)
	// RefuseIfMatch answers a reset that has an If-Match header with 412.
	RefuseIfMatch bool
	// RequireIfMatch answers a reset that lacks the system's ETag with 428.
	RequireIfMatch bool

	// PowerState is reported in place of the chassis's, for example "PoweringOff".
	PowerState string
	// Unavailable are the IDs of the systems that answer 503.
	Unavailable []string
	// Answers replace the resources at their paths, which have no trailing slash.
	Answers map[string]Answer
}

// Answer is a response. A Status of 0 is 200.
type Answer struct {
	Status int
	Body   string
}

// disturb reports whether a fault has dealt with the request.
func (f Faults) disturb(w http.ResponseWriter, r *http.Request) bool {
	switch {
	case f.OnlyResets && r.Method != http.MethodPost:
		return false
	case f.Hang:
		// The server notices a closed connection only once the body is read.
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
		// A handler that returned would send an empty answer, which a client may read as it gives up.
		panic(http.ErrAbortHandler)
	case f.Garbage:
		_, _ = io.WriteString(w, "<html>\xff\xfe\x00 "+r.Header.Get("Authorization")) //nolint:gosec // The echo is the fault.
	case f.HugeBody:
		_, err := io.WriteString(w, `{"PowerState":"Off"}`)
		padding := bytes.Repeat([]byte(" "), 64<<10)
		for i := 0; i < 1024 && err == nil; i++ {
			_, err = w.Write(padding)
		}
	case f.RedirectTo != "":
		w.Header().Set("Location", f.RedirectTo+r.URL.RequestURI())
		w.WriteHeader(http.StatusTemporaryRedirect)
	default:
		return false
	}
	return true
}
