package http

import (
	"context"
	"errors"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// word is the only kind of value that a message quotes: it is short, and unlike a time it is stable.
var word = regexp.MustCompile(`^[a-z][a-z _-]{0,23}$`)

// reading is a request for one value.
type reading struct {
	*request
	// path is nil for the whole body.
	path *path
}

func newReading(name string, spec *infrav1.HTTPReading, c *credentials) (*reading, error) {
	request, err := newRequest(name, &spec.HTTPRequest, c)
	if err != nil {
		return nil, err
	}
	if spec.JSONPath == "" {
		return &reading{request: request}, nil
	}
	if placeholder.MatchString(spec.JSONPath) {
		return nil, misplaced(name + ".jsonPath")
	}
	path, ok := parsePath(spec.JSONPath)
	if !ok {
		return nil, invalidf(name+".jsonPath", "is not one path in kubectl's syntax. Write it like .data.status.")
	}
	return &reading{request: request, path: path}, nil
}

func (r *reading) value(body []byte) (string, error) {
	if r.path == nil {
		return fold(string(body)), nil
	}
	value, err := r.path.find(body)
	return fold(value), err
}

func (r *reading) unreadable(cause string) *power.Fault {
	return power.Faultf(infrav1.DeviceFailedReason, "The answer of %s to %s.%s %s. Compare that field with what the device sends.", r.host, field, r.name, cause)
}

func fold(value string) string { return strings.ToLower(strings.TrimSpace(value)) }

// stateReading is a reading, and what its values mean.
type stateReading struct {
	*reading
	meanings map[string]power.State
}

func newStateReading(spec *infrav1.HTTPState, c *credentials) (*stateReading, error) {
	reading, err := newReading("state", &spec.HTTPReading, c)
	if err != nil {
		return nil, err
	}
	meanings, declared := map[string]power.State{}, map[string]power.State{}
	for _, list := range []struct {
		name             string
		state            power.State
		values, defaults []string
	}{
		{"onValues", power.On, spec.OnValues, []string{"true", "on", "1", "running"}},
		{"offValues", power.Off, spec.OffValues, []string{"false", "off", "0", "stopped"}},
		{"changingValues", power.Changing, spec.ChangingValues, []string{"changing"}},
	} {
		for _, value := range list.values {
			if placeholder.MatchString(value) {
				return nil, misplaced("state." + list.name)
			}
			if other, found := declared[fold(value)]; found && other != list.state {
				return nil, invalidf("state."+list.name, "has %q, which another list has too. Remove one.", value)
			}
			declared[fold(value)], meanings[fold(value)] = list.state, list.state
		}
		for _, value := range list.defaults {
			if _, taken := declared[value]; len(list.values) == 0 && !taken {
				meanings[value] = list.state
			}
		}
	}
	return &stateReading{reading: reading, meanings: meanings}, nil
}

// readState returns what the device says of itself: for a Plug, of its relay.
func (m *Method) readState(ctx context.Context) (power.State, *power.Fault) {
	answer, fault := m.send(ctx, m.state.request)
	if fault != nil {
		fault.MaybeDelivered = false
		return "", fault
	}
	value, err := m.state.value(answer.body)
	if err != nil {
		return "", m.state.unreadable(err.Error())
	}
	if state, known := m.state.meanings[value]; known {
		return state, nil
	}
	shown := "a value"
	if word.MatchString(value) && !m.echoes(value) {
		shown = strconv.Quote(value)
	}
	return "", m.state.unreadable("has " + shown + ", which is in none of onValues, offValues and changingValues")
}

// echoes is true if value could be the device repeating a credential, or a part of the request.
func (m *Method) echoes(value string) bool {
	sent := slices.Clone(m.credentials.used)
	for _, values := range m.state.header {
		sent = append(sent, values...)
	}
	if parsed, err := url.Parse(m.state.url); err == nil {
		sent = append(sent, parsed.RawQuery)
		for _, values := range parsed.Query() {
			sent = append(sent, values...)
		}
	}
	return slices.ContainsFunc(sent, func(text string) bool {
		text = fold(text)
		return text != "" && (strings.Contains(text, value) || strings.Contains(value, text))
	})
}

// readWatts returns nil if the device has no reading.
func (m *Method) readWatts(ctx context.Context) (*float64, *power.Fault) {
	answer, fault := m.send(ctx, m.watts.request)
	if fault != nil {
		fault.MaybeDelivered = false
		return nil, fault
	}
	value, err := m.watts.value(answer.body)
	if err != nil && !errors.Is(err, errAbsent) {
		return nil, m.watts.unreadable(err.Error())
	}
	if slices.Contains([]string{"", "null", "unavailable", "unknown"}, value) {
		return nil, nil
	}
	watts, err := strconv.ParseFloat(value, 64)
	if err != nil || math.IsNaN(watts) || math.IsInf(watts, 0) {
		return nil, m.watts.unreadable("has a value that is not a number")
	}
	if watts < 0 {
		// A meter wired backwards, or a device's way to say that it has no reading.
		return nil, nil
	}
	m.meter.note(watts)
	return &watts, nil
}
