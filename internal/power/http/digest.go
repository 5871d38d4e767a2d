package http

import (
	"errors"
	"net/http"
	"time"

	"github.com/icholy/digest"
	"golang.org/x/sync/semaphore"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// nonceLife is how long a nonce is used again. A Shelly has 32, and answers 429
// when they run out; older devices let one expire without calling it stale.
const nonceLife = 30 * time.Second

var (
	errNoChallenge = errors.New("no usable Digest challenge")
	errNonceLost   = errors.New("the device refused its own nonce")
)

// digestTransport answers Digest challenges. Unlike the library's own, it never
// follows a refused answer with another, and a 401 from it is a refused password.
type digestTransport struct {
	base  http.RoundTripper
	login power.Login
	// turn guards the rest, and keeps the counts of a nonce in order on the wire.
	turn *semaphore.Weighted
	// challenge is the last that was accepted.
	challenge *digest.Challenge
	issued    time.Time
	uses      int
	// noReuse is set for good once the device has refused a nonce that it had taken.
	noReuse bool
}

func newDigestTransport(base http.RoundTripper, login power.Login) *digestTransport {
	return &digestTransport{base: base, login: login, turn: semaphore.NewWeighted(1)}
}

// unsentError is a request that was given up before its turn.
type unsentError struct{ error }

func (e unsentError) Unwrap() error { return e.error }

func (t *digestTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	// Each attempt takes a body of its own from GetBody.
	if request.Body != nil {
		defer request.Body.Close()
	}
	if err := t.turn.Acquire(request.Context(), 1); err != nil {
		return nil, unsentError{err}
	}
	defer t.turn.Release(1)
	if t.noReuse || time.Since(t.issued) > nonceLife {
		t.challenge = nil
	}
	// Room for the challenge, one nonce that is stale, and the answer.
	for attempt := range 3 {
		answered := t.challenge != nil
		response, err := t.attempt(request)
		if err != nil {
			t.challenge = nil
			return nil, err
		}
		if response.StatusCode != http.StatusUnauthorized {
			if response.StatusCode == http.StatusTooManyRequests {
				t.challenge = nil
			}
			return response, nil
		}
		t.challenge = nil
		next, err := digest.FindChallenge(response.Header)
		refused := answered && (err != nil || !next.Stale)
		if refused && attempt > 0 {
			return response, nil
		}
		_ = response.Body.Close()
		if refused {
			// The device restarted, takes each nonce once, or has a new password. The next call tells which.
			t.noReuse = true
			return nil, errNonceLost
		}
		if err != nil {
			return nil, errNoChallenge
		}
		t.challenge, t.issued, t.uses = next, time.Now(), 0
	}
	t.challenge = nil
	return nil, errNonceLost
}

func (t *digestTransport) attempt(original *http.Request) (*http.Response, error) {
	request := original.Clone(original.Context())
	if original.GetBody != nil {
		var err error
		if request.Body, err = original.GetBody(); err != nil {
			return nil, err
		}
	}
	if t.challenge != nil {
		t.uses++
		answer, err := digest.Digest(t.challenge, digest.Options{
			Method: request.Method, URI: request.URL.RequestURI(), GetBody: request.GetBody,
			Count: t.uses, Username: t.login.Username, Password: t.login.Password,
		})
		if err != nil {
			return nil, errNoChallenge
		}
		request.Header.Set("Authorization", answer.String())
	}
	return t.base.RoundTrip(request)
}
