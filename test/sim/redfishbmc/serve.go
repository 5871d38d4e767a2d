package redfishbmc

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
)

const (
	rootPath     = "/redfish/v1"
	systemsPath  = rootPath + "/Systems"
	sessionsPath = rootPath + "/SessionService/Sessions"
	resetSuffix  = "/Actions/ComputerSystem.Reset"
	etag         = `W/"7"`
	maxSessions  = 4
)

func refusal(status int, message string) Answer {
	return Answer{status, fmt.Sprintf(`{"error":{"code":"Base.1.12.GeneralError","message":"See ExtendedInfo.","@Message.ExtendedInfo":[{"MessageId":"Base.1.12.%s"}]}}`, message)}
}

// ServeHTTP lets a test in virtual time do without the network.
func (b *BMC) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	b.requests++
	faults := b.faults
	b.mu.Unlock()
	if faults.disturb(w, r) {
		return
	}
	answer := b.answer(w.Header(), r, faults)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(cmp.Or(answer.Status, http.StatusOK))
	_, _ = io.WriteString(w, answer.Body)
}

func (b *BMC) answer(header http.Header, r *http.Request, faults Faults) Answer {
	path := strings.TrimSuffix(r.URL.Path, "/")
	if faults.KnowsNoName && r.Host != b.address {
		return refusal(http.StatusBadRequest, "AccessDenied")
	}
	if r.Method == http.MethodPost && path == sessionsPath {
		return b.openSession(header, r)
	}
	if path != rootPath && !b.admit(r) {
		header.Set("WWW-Authenticate", `Basic realm="BMC"`)
		return refusal(http.StatusUnauthorized, "NoValidSession")
	}
	if faults.Unlicensed != "" && strings.HasPrefix(path, faults.Unlicensed) {
		return Answer{http.StatusForbidden, `{"error":{"code":"Base.v1_4_0.GeneralError","@Message.ExtendedInfo":[{"MessageId":"SMC.1.0.OemLicenseNotPassed","MessageArgs":["DCMS "]}]}}`}
	}
	if answer, found := faults.Answers[path]; found {
		return answer
	}
	system, _, _ := strings.Cut(strings.TrimPrefix(path, systemsPath+"/"), "/")
	switch {
	case slices.Contains(faults.Unavailable, system):
		return refusal(http.StatusServiceUnavailable, "ServiceTemporarilyUnavailable")
	case r.Method == http.MethodGet:
		header.Set("ETag", etag)
		if faults.AfterRead != nil {
			defer faults.AfterRead(path)
		}
		return b.resource(path, faults)
	case r.Method == http.MethodPost && path == systemsPath+"/"+system+resetSuffix:
		return b.reset(system, r, faults)
	case r.Method == http.MethodDelete && strings.HasPrefix(path, sessionsPath+"/"):
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.sessions, strings.TrimPrefix(path, sessionsPath+"/"))
		return Answer{Status: http.StatusNoContent}
	default:
		return refusal(http.StatusMethodNotAllowed, "OperationNotAllowed")
	}
}

func (b *BMC) admit(r *http.Request) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	username, password, _ := r.BasicAuth()
	return b.sessions[r.Header.Get("X-Auth-Token")] || b.logIn(username, password)
}

// logIn needs the lock.
func (b *BMC) logIn(username, password string) bool {
	good := username == b.options.Username && password == b.options.Password
	if good && b.faults.FalseUnauthorized > 0 {
		b.faults.FalseUnauthorized--
		good = false
	}
	if !good || b.faults.LockAfter > 0 && b.failedLogins >= b.faults.LockAfter {
		b.failedLogins++
		return false
	}
	return true
}

func (b *BMC) openSession(header http.Header, r *http.Request) Answer {
	var login struct{ UserName, Password string }
	if json.NewDecoder(r.Body).Decode(&login) != nil {
		return refusal(http.StatusBadRequest, "MalformedJSON")
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.logIn(login.UserName, login.Password) {
		return refusal(http.StatusUnauthorized, "NoValidSession")
	}
	if len(b.sessions) >= maxSessions {
		return refusal(http.StatusServiceUnavailable, "SessionLimitExceeded")
	}
	token := rand.Text()
	b.sessions[token] = true
	header.Set("X-Auth-Token", token)
	header.Set("Location", sessionsPath+"/"+token)
	return Answer{http.StatusCreated, "{}"}
}

func (b *BMC) resetTypes(faults Faults) []string {
	types := slices.Clone(b.options.ResetTypes)
	if types == nil {
		types = []string{"PushPowerButton", "ForceRestart", "ForceOff", "GracefulShutdown", "On"}
	}
	return slices.DeleteFunc(types, func(t string) bool { return faults.NoSoftOff && (t == "GracefulShutdown" || t == "PushPowerButton") })
}

func (b *BMC) reset(system string, r *http.Request, faults Faults) Answer {
	var request struct{ ResetType string }
	if r.Header.Get("Content-Type") != "application/json" || json.NewDecoder(r.Body).Decode(&request) != nil {
		return refusal(http.StatusBadRequest, "MalformedJSON")
	}
	kind := request.ResetType
	b.mu.Lock()
	b.resets = append(b.resets, Reset{system, kind})
	b.mu.Unlock()
	if faults.BeforeReset != nil {
		faults.BeforeReset()
	}

	on, match := b.options.Chassis.HasPower(), r.Header.Get("If-Match")
	redundant := on && (kind == "On" || kind == "ForceOn") || !on && (kind == "GracefulShutdown" || kind == "ForceOff")
	switch {
	case faults.ReadOnly:
		return refusal(http.StatusForbidden, "InsufficientPrivilege")
	case faults.RefuseIfMatch && match != "":
		return refusal(http.StatusPreconditionFailed, "PreconditionFailed")
	case faults.RequireIfMatch && match != etag:
		return refusal(http.StatusPreconditionRequired, "PreconditionRequired")
	case !slices.Contains(b.resetTypes(faults), kind):
		return refusal(http.StatusBadRequest, "ActionParameterValueNotInList")
	case faults.RefuseResets != 0:
		return refusal(faults.RefuseResets, "ResourceInUse")
	case redundant && faults.RefuseRedundant != 0:
		return refusal(faults.RefuseRedundant, "NoOperation")
	}
	ignored := on && (kind == "GracefulShutdown" || kind == "PushPowerButton") && faults.IgnoreSoftOff
	if system == b.options.SystemID && !redundant && !ignored {
		b.drive(kind, on)
	}
	if faults.FailAfterReset != 0 {
		return refusal(faults.FailAfterReset, "InternalError")
	}
	return Answer{Status: http.StatusNoContent}
}

func (b *BMC) drive(kind string, on bool) {
	machine := b.options.Chassis
	switch {
	case kind == "On", kind == "ForceOn", kind == "PushPowerButton" && !on:
		machine.PowerOn()
	case kind == "GracefulShutdown", kind == "PushPowerButton":
		machine.SoftOff()
	case kind == "ForceOff":
		machine.CutPower()
	case kind == "ForceRestart", kind == "PowerCycle":
		machine.CutPower()
		machine.PowerOn()
	}
}
