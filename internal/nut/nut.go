// Package nut asks a server of Network UPS Tools whether a UPS is on battery. RFC 9271 describes the protocol.
package nut

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"slices"
	"strings"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/web"
)

const (
	// Timeout is the longest that a read takes.
	Timeout = 3 * time.Second
	// mostBytes is all that is read of one connection. upsd's lines have up to 512.
	mostBytes   = 4096
	defaultPort = "3493"
	field       = "spec.when.ups"
)

// Reader tells whether a UPS is on battery. login may be nil. Its error is
// sentences with nothing that the server sent, which may be any program at all.
type Reader func(ctx context.Context, ups infrav1.UPS, login *power.Login) (onBattery bool, err error)

// Read is the Reader that uses the network.
func Read(ctx context.Context, ups infrav1.UPS, login *power.Login) (onBattery bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	address := ups.Address
	if _, _, err := net.SplitHostPort(address); err != nil {
		address = net.JoinHostPort(strings.Trim(address, "[]"), defaultPort)
	}
	s := &session{server: "the NUT server at " + address, ups: ups.Name}
	if s.conn, err = new(net.Dialer).DialContext(ctx, "tcp", address); err != nil {
		return false, web.Explain(err, s.server, field)
	}
	defer s.conn.Close()
	defer context.AfterFunc(ctx, func() { _ = s.conn.SetDeadline(time.Now()) })()
	s.lines = bufio.NewReader(io.LimitReader(s.conn, mostBytes))

	if login != nil {
		for _, command := range []string{"USERNAME " + quote(login.Username), "PASSWORD " + quote(login.Password)} {
			if _, err := s.ask(command, accepted); err != nil {
				return false, err
			}
		}
	}
	status, err := s.ask("GET VAR "+ups.Name+" ups.status", statusLine)
	if err != nil {
		return false, err
	}
	return s.judge(strings.Fields(status[1]))
}

var (
	accepted   = regexp.MustCompile(`^OK\b`)
	statusLine = regexp.MustCompile(`^VAR \S+ ups\.status "([^"]*)"$`)
	// upsd takes a # for a comment even between quotes.
	escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `#`, `\#`)
)

func quote(word string) string { return `"` + escaper.Replace(word) + `"` }

type session struct {
	conn        net.Conn
	lines       *bufio.Reader
	server, ups string
}

func (s *session) ask(command string, answer *regexp.Regexp) ([]string, error) {
	_, err := io.WriteString(s.conn, command+"\n")
	var line string
	if err == nil {
		line, err = s.lines.ReadString('\n')
	}
	if err != nil && (line == "" || !errors.Is(err, io.EOF)) {
		return nil, web.Explain(err, s.server, field)
	}
	line = strings.TrimSpace(line)
	if match := answer.FindStringSubmatch(line); match != nil && err == nil {
		return match, nil
	}
	refusal, _, _ := strings.Cut(strings.TrimPrefix(line, "ERR "), " ")
	switch refusal {
	case "UNKNOWN-UPS":
		return nil, s.fault("knows no UPS named %s. Correct %s.name; upsc -l lists the names.", s.ups, field)
	case "DRIVER-NOT-CONNECTED", "DATA-STALE", "VAR-NOT-SUPPORTED":
		return nil, s.fault("has no fresh status of UPS %s (%s). Check its driver and its cable.", s.ups, refusal)
	case "ACCESS-DENIED", "USERNAME-REQUIRED", "PASSWORD-REQUIRED", "INVALID-USERNAME", "INVALID-PASSWORD":
		return nil, s.fault("refuses access (%s). Check %s.credentialsRef, and that it lets the manager's address in.", refusal, field)
	}
	return nil, s.fault("does not answer as one. Check %s.address.", field)
}

// judge takes a calibration for a test with the mains present, unless the battery runs low.
func (s *session) judge(flags []string) (onBattery bool, err error) {
	has := func(flag string) bool { return slices.Contains(flags, flag) }
	switch {
	case has("FSD"), has("OB") && (!has("CAL") || has("LB")):
		return true, nil
	case has("OL"), has("CAL"), has("BYPASS"):
		return false, nil
	}
	return false, s.fault("says neither that UPS %s is on mains nor that it is on battery. Look at its ups.status.", s.ups)
}

func (s *session) fault(format string, args ...any) error {
	return power.Faultf(infrav1.DeviceFailedReason, "T%s %s", s.server[1:], fmt.Sprintf(format, args...))
}
