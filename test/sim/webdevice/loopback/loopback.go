// Package loopback is the web server under each simulated device: it counts, and fails on demand.
package loopback

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
)

// HugeBodyBytes is the size of the answer under Faults.HugeBody.
const HugeBodyBytes = 64 << 20

// Faults make a device misbehave. A request that meets one switches nothing.
// The zero value is a device that works.
type Faults struct {
	// Hang leaves requests unanswered until their client gives up.
	Hang bool
	// Garbage answers 200 with bytes that are neither JSON nor UTF-8.
	Garbage bool
	// HugeBody answers 200 with HugeBodyBytes, without announcing the length.
	HugeBody bool
	// RedirectTo answers 307 with this scheme and host, and the request's own path and query.
	RedirectTo string
	// Status answers with this status and no body.
	Status int
}

// Server serves one device over plain HTTP.
type Server struct {
	server                 *httptest.Server
	device                 http.Handler
	closed                 chan struct{}
	closing                sync.Once
	faults                 atomic.Pointer[Faults]
	requests, failedLogins atomic.Int64
	// turn gives the device one request at a time.
	turn sync.Mutex
}

// Start serves device on a free port of the loopback interface.
func Start(device http.Handler) *Server {
	s := &Server{device: device, closed: make(chan struct{})}
	s.faults.Store(&Faults{})
	s.server = httptest.NewServer(http.HandlerFunc(s.serve))
	return s
}

// URL is the server's scheme and host.
func (s *Server) URL() string { return s.server.URL }

// Close stops the server, and ends requests that hang. It is safe to repeat.
func (s *Server) Close() {
	s.closing.Do(func() {
		close(s.closed)
		s.server.CloseClientConnections()
		s.server.Close()
	})
}

// Requests counts all requests, whatever became of them.
func (s *Server) Requests() int { return int(s.requests.Load()) }

// FailedLogins counts the credentials that were refused.
func (s *Server) FailedLogins() int { return int(s.failedLogins.Load()) }

// CountFailedLogin is for the device to call.
func (s *Server) CountFailedLogin() { s.failedLogins.Add(1) }

// SetFaults replaces the faults, for requests from now on.
func (s *Server) SetFaults(faults Faults) { s.faults.Store(&faults) }

// Between runs change while the device handles no request.
func (s *Server) Between(change func()) {
	s.turn.Lock()
	defer s.turn.Unlock()
	change()
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.requests.Add(1)
	switch faults := s.faults.Load(); {
	case faults.Hang:
		// The server notices a client that leaves only once the body has been read.
		_, _ = io.Copy(io.Discard, r.Body)
		select {
		case <-r.Context().Done():
		case <-s.closed:
		}
		panic(http.ErrAbortHandler)
	case faults.Garbage:
		_, _ = w.Write([]byte("\xff\xfe\x00<html>{\"\x1b[2J"))
	case faults.HugeBody:
		chunk := bytes.Repeat([]byte(" "), 64<<10)
		for range HugeBodyBytes / len(chunk) {
			if _, err := w.Write(chunk); err != nil {
				return
			}
		}
	case faults.RedirectTo != "":
		w.Header().Set("Location", faults.RedirectTo+r.URL.RequestURI())
		w.WriteHeader(http.StatusTemporaryRedirect)
	case faults.Status != 0:
		w.WriteHeader(faults.Status)
	default:
		s.Between(func() { s.device.ServeHTTP(w, r) })
	}
}

// JSON answers with text that is JSON already.
func JSON(w http.ResponseWriter, status int, text string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = fmt.Fprint(w, text)
}
