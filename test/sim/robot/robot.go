// Package robot simulates Hetzner's Robot web service for one account, with its limits.
package robot

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/utils/clock"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/chassis"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/webdevice/loopback"
)

// The login that the service accepts.
const (
	Username = "#ws+Ab3dE9fG"
	Password = "r0bot:pass word"
)

const (
	badLoginsAllowed = 3
	blockTime        = 10 * time.Minute
)

// Faults make the service misbehave.
type Faults = loopback.Faults

// Endpoint is a kind of request with a limit of its own.
type Endpoint string

// The endpoints.
const (
	SendWOL   Endpoint = "POST /wol/{number}"
	ReadReset Endpoint = "GET /reset/{number}"
	SendReset Endpoint = "POST /reset/{number}"
)

var hourly = map[Endpoint]int{SendWOL: 10, ReadReset: 500, SendReset: 50}

// Server is a dedicated server. By default it has a power button, tells its state, and wakes on LAN.
type Server struct {
	Chassis chassis.Chassis
	// Tower has no power button, and the operating status "not supported".
	Tower bool
	// NoButton tells its state, and has no power button.
	NoButton bool
	// NoReset answers RESET_NOT_AVAILABLE.
	NoReset bool
	// NoWOL answers WOL_NOT_AVAILABLE.
	NoWOL bool
	// Deaf ignores the magic packets that the service sends.
	Deaf bool
}

func (s Server) resets() []string {
	if s.Tower || s.NoButton {
		return []string{"sw", "hw", "man"}
	}
	return []string{"power", "power_long", "hw", "man"}
}

// Service is the web service.
type Service struct {
	*loopback.Server
	clock        clock.PassiveClock
	servers      map[int64]Server
	taken        map[Endpoint][]time.Time
	calls        map[Endpoint]int
	resets       []string
	overLimit    int
	badLogins    int
	blockedUntil time.Time
}

// New starts a service without servers. Its limits follow now, or the real time if that is nil.
func New(now clock.PassiveClock) *Service {
	if now == nil {
		now = clock.RealClock{}
	}
	s := &Service{clock: now, servers: map[int64]Server{}, taken: map[Endpoint][]time.Time{}, calls: map[Endpoint]int{}}
	routes := http.NewServeMux()
	routes.HandleFunc(string(SendWOL), s.limited(SendWOL, sendWOL))
	routes.HandleFunc(string(ReadReset), s.limited(ReadReset, readReset))
	routes.HandleFunc(string(SendReset), s.limited(SendReset, s.sendReset))
	s.Server = loopback.Start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.admit(w, r) {
			routes.ServeHTTP(w, r)
		}
	}))
	return s
}

// Add puts a server into the account, or replaces one.
func (s *Service) Add(number int64, server Server) { s.Between(func() { s.servers[number] = server }) }

// Exhaust uses up an endpoint's limit, as another client of the account would.
func (s *Service) Exhaust(endpoint Endpoint) {
	s.Between(func() { s.taken[endpoint] = slices.Repeat([]time.Time{s.clock.Now()}, hourly[endpoint]) })
}

// Calls counts the requests to an endpoint that had a good login.
func (s *Service) Calls(endpoint Endpoint) (count int) {
	s.Between(func() { count = s.calls[endpoint] })
	return count
}

// OverLimit counts the answers RATE_LIMIT_EXCEEDED.
func (s *Service) OverLimit() (count int) {
	s.Between(func() { count = s.overLimit })
	return count
}

// Resets returns the type of each reset that was asked for, the oldest first.
func (s *Service) Resets() (types []string) {
	s.Between(func() { types = slices.Clone(s.resets) })
	return types
}

// Blocked is true for ten minutes after the third bad login. Connections are then dropped.
func (s *Service) Blocked() (blocked bool) {
	s.Between(func() { blocked = s.clock.Now().Before(s.blockedUntil) })
	return blocked
}

func (s *Service) admit(w http.ResponseWriter, r *http.Request) bool {
	if s.clock.Now().Before(s.blockedUntil) {
		panic(http.ErrAbortHandler)
	}
	if username, password, _ := r.BasicAuth(); username == Username && password == Password {
		return true
	}
	s.CountFailedLogin()
	if s.badLogins++; s.badLogins == badLoginsAllowed {
		s.badLogins, s.blockedUntil = 0, s.clock.Now().Add(blockTime)
	}
	refuse(w, http.StatusUnauthorized, "UNAUTHORIZED")
	return false
}

type handler func(w http.ResponseWriter, r *http.Request, number int64, server Server)

func (s *Service) limited(endpoint Endpoint, next handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		now := s.clock.Now()
		s.calls[endpoint]++
		s.taken[endpoint] = slices.DeleteFunc(s.taken[endpoint], func(at time.Time) bool { return now.Sub(at) >= time.Hour })
		if len(s.taken[endpoint]) >= hourly[endpoint] {
			s.overLimit++
			loopback.JSON(w, http.StatusForbidden, fmt.Sprintf(
				`{"error":{"status":403,"code":"RATE_LIMIT_EXCEEDED","max_request":%d,"interval":3600,"message":"rate limit exceeded"}}`, hourly[endpoint]))
			return
		}
		s.taken[endpoint] = append(s.taken[endpoint], now)
		number, _ := strconv.ParseInt(r.PathValue("number"), 10, 64)
		switch server, found := s.servers[number]; {
		case !found:
			refuse(w, http.StatusNotFound, "SERVER_NOT_FOUND")
		case endpoint == SendWOL && server.NoWOL:
			refuse(w, http.StatusNotFound, "WOL_NOT_AVAILABLE")
		case endpoint != SendWOL && server.NoReset:
			refuse(w, http.StatusNotFound, "RESET_NOT_AVAILABLE")
		default:
			next(w, r, number, server)
		}
	}
}

func sendWOL(w http.ResponseWriter, _ *http.Request, number int64, server Server) {
	if !server.Deaf && !server.Chassis.HasPower() {
		server.Chassis.PowerOn()
	}
	loopback.JSON(w, http.StatusOK, fmt.Sprintf(`{"wol":{"server_ip":"192.0.2.1","server_number":%d}}`, number))
}

func readReset(w http.ResponseWriter, _ *http.Request, number int64, server Server) {
	status := "shut off"
	switch {
	case server.Tower:
		status = "not supported"
	case server.Chassis.HasPower():
		status = "running"
	}
	loopback.JSON(w, http.StatusOK, fmt.Sprintf(`{"reset":{"server_ip":"192.0.2.1","server_number":%d,"type":%s,"operating_status":%q}}`,
		number, `["`+strings.Join(server.resets(), `","`)+`"]`, status))
}

func (s *Service) sendReset(w http.ResponseWriter, r *http.Request, _ int64, server Server) {
	r.Body = http.MaxBytesReader(w, r.Body, 1<<10)
	kind, running := r.PostFormValue("type"), server.Chassis.HasPower()
	s.resets = append(s.resets, kind)
	switch {
	case !slices.Contains(server.resets(), kind):
		refuse(w, http.StatusBadRequest, "INVALID_INPUT")
		return
	case kind == "power" && running:
		server.Chassis.SoftOff()
	case kind == "power":
		server.Chassis.PowerOn()
	case kind == "power_long":
		server.Chassis.CutPower()
	case kind != "man" && running:
		server.Chassis.CutPower()
		server.Chassis.PowerOn()
	}
	loopback.JSON(w, http.StatusOK, fmt.Sprintf(`{"reset":{"server_ip":"192.0.2.1","type":%q}}`, kind))
}

func refuse(w http.ResponseWriter, status int, code string) {
	loopback.JSON(w, status, fmt.Sprintf(`{"error":{"status":%d,"code":%q,"message":%q}}`, status, code, http.StatusText(status)))
}
