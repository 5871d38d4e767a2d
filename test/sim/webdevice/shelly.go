package webdevice

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/chassis"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/webdevice/loopback"
)

const shellyRealm = "shellyplusplugs-0011223344aa"

var digestField = regexp.MustCompile(`(\w+)=(?:"([^"]*)"|([^\s,]+))`)

// Shelly is a Shelly Gen2 plug with the one switch 0. As firmware 2 does, it
// requires the uses of each nonce to be counted from 1.
type Shelly struct {
	*loopback.Server
	*outlet
	nonces map[string]*nonce
}

type nonce struct {
	uses    uint64
	expired bool
}

var _ Plug = (*Shelly)(nil)

// NewShelly starts a Shelly before machine.
func NewShelly(machine chassis.Chassis) *Shelly {
	s := &Shelly{outlet: newOutlet(machine), nonces: map[string]*nonce{}}
	s.Server = loopback.Start(http.HandlerFunc(s.serve))
	return s
}

// Product implements Device.
func (*Shelly) Product() Product { return ProductShelly }

// ExpireNonces makes the nonces that were given out stale.
func (s *Shelly) ExpireNonces() {
	s.Between(func() {
		for _, n := range s.nonces {
			n.expired = true
		}
	})
}

// Reboot forgets the nonces. The relay stays as it is.
func (s *Shelly) Reboot() { s.Between(func() { clear(s.nonces) }) }

func (s *Shelly) serve(w http.ResponseWriter, r *http.Request) {
	if !s.admit(w, r) {
		return
	}
	query := r.URL.Query()
	switch {
	case r.URL.Path != "/rpc/Switch.Set" && r.URL.Path != "/rpc/Switch.GetStatus":
		http.NotFound(w, r)
	case query.Get("id") != "0":
		loopback.JSON(w, http.StatusInternalServerError, `{"code":-105,"message":"Argument 'id' not found!"}`)
	case r.URL.Path == "/rpc/Switch.GetStatus":
		loopback.JSON(w, http.StatusOK, fmt.Sprintf(
			`{"id":0,"source":"http","output":%t,"apower":%.1f,"voltage":231.4,"temperature":{"tC":38.2,"tF":100.8}}`, s.Relay(), s.watts()))
	case query.Get("on") != "true" && query.Get("on") != "false":
		loopback.JSON(w, http.StatusInternalServerError, `{"code":-103,"message":"Missing required argument 'on'!"}`)
	default:
		was := s.Relay()
		s.SetRelay(query.Get("on") == "true")
		loopback.JSON(w, http.StatusOK, fmt.Sprintf(`{"was_on":%t}`, was))
	}
}

// admit checks a digest by RFC 7616, without the library that the provider uses.
func (s *Shelly) admit(w http.ResponseWriter, r *http.Request) bool {
	stale := ""
	if header := r.Header.Get("Authorization"); header != "" {
		field := map[string]string{}
		for _, match := range digestField.FindAllStringSubmatch(header, -1) {
			field[match[1]] = match[2] + match[3]
		}
		want := hash(hash(Username, shellyRealm, Password), field["nonce"], field["nc"], field["cnonce"], "auth", hash(r.Method, r.RequestURI))
		count, _ := strconv.ParseUint(field["nc"], 16, 32)
		switch n := s.nonces[field["nonce"]]; {
		case n == nil || field["username"] != Username || field["response"] != want || count <= n.uses || (n.uses == 0 && count != 1):
			s.CountFailedLogin()
		case n.expired:
			stale = ", stale=true"
		default:
			n.uses = count
			return true
		}
	}
	fresh := rand.Text() + "=="
	s.nonces[fresh] = &nonce{}
	w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Digest qop="auth", realm=%q, nonce=%q, algorithm=SHA-256%s`, shellyRealm, fresh, stale))
	w.WriteHeader(http.StatusUnauthorized)
	return false
}

func hash(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, ":")))
	return hex.EncodeToString(sum[:])
}
