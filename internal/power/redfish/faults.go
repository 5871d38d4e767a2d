package redfish

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/stmcginnis/gofish/common"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/web"
)

// unsupportedMessages are how the Base message registry says that a reset type is not offered.
var unsupportedMessages = []string{
	"ActionNotSupported", "ActionParameterNotSupported", "ActionParameterValueNotInList", "PropertyValueNotInList",
}

var (
	plainWord = regexp.MustCompile(`^[\w.:-]{1,64}$`)
	// messageName also reads the errors that gofish drops whole for one field of another type.
	messageName = regexp.MustCompile(`(?i)"(?:MessageId|code)"\s*:\s*"(?:[^"]*\.)?(\w+)"`)
)

// licenceMessages are how Supermicro, HPE and the License registry ask for a licence.
var licenceMessages = []string{"OemLicenseNotPassed", "LicenseKeyRequired", "LicenseRequired"}

// says reports whether any message of an error has one of these names.
func says(refusal *common.Error, names ...string) bool {
	return slices.ContainsFunc(messageName.FindAllStringSubmatch(refusal.Error(), -1), func(match []string) bool {
		return slices.Contains(names, match[1])
	})
}

// explain describes the error of a request, which what names.
func (c *call) explain(err error, what string) *failure {
	refusal, found := errors.AsType[*common.Error](err)
	if !found {
		return &failure{Fault: web.Explain(err, c.target, field)}
	}
	status, id := refusal.HTTPReturnedStatusCode, refusal.Code
	if len(refusal.ExtendedInfos) > 0 {
		id = refusal.ExtendedInfos[0].MessageID
	}
	// Only the message's name is quoted: its text may hold anything.
	name := id[strings.LastIndex(id, ".")+1:]
	answer := fmt.Sprintf("HTTP %d", status)
	if c.quotable(name, id) {
		answer += ", " + name
	}

	failed := &failure{
		status:      status,
		unsupported: status == http.StatusMethodNotAllowed || status == http.StatusNotImplemented || says(refusal, unsupportedMessages...),
		unlicensed:  says(refusal, licenceMessages...),
	}
	switch {
	case failed.unlicensed:
		failed.Fault = power.Faultf(infrav1.NotSupportedReason, "A licence is needed by %s for %s (%s). Activate one, or use ipmi in place of %s.", c.target, what, answer, field)
	case status == http.StatusForbidden && says(refusal, "PasswordChangeRequired"):
		failed.Fault = power.Faultf(infrav1.DeviceFailedReason, "The password in Secret %s must be changed before %s takes requests (%s). Change it in the BMC, and then in the Secret.", c.login.SecretName, c.target, answer)
	// Some BMCs say 403 to a wrong password, so one counts as that unless something shows otherwise.
	case status == http.StatusUnauthorized, status == http.StatusForbidden && !c.admitted && !says(refusal, "InsufficientPrivilege"):
		failed.Fault = power.Faultf(infrav1.AuthenticationFailedReason, "The login in Secret %s was refused by %s (%s). Correct the Secret, or check that the account is unlocked and may use Redfish with Basic authentication.", c.login.SecretName, c.target, answer)
	case status == http.StatusForbidden:
		failed.Fault = power.Faultf(infrav1.DeviceFailedReason, "The account in Secret %s is not allowed %s by %s (%s). Check its role, and the BMC's licence.", c.login.SecretName, what, c.target, answer)
	// The first request of a call has nothing else that could be bad.
	case status == http.StatusBadRequest && !c.admitted && c.address.isName():
		failed.Fault = power.Faultf(infrav1.DeviceFailedReason, "The answer of %s to %s is %s, as from a BMC that does not know this DNS name. Put its IP address in %s.address, or give it the name (on an iDRAC, WebServer.ManualDNSEntry).", c.target, what, answer, field)
	case status == http.StatusTooManyRequests:
		failed.Fault = power.Faultf(infrav1.RateLimitedReason, "No more requests are taken by %s for now (%s). If this lasts, check what else polls it.", c.target, answer)
	case status == http.StatusNotFound:
		failed.Fault = power.Faultf(infrav1.DeviceFailedReason, "The answer of %s to %s is %s. Check %s.address, and that Redfish is enabled.", c.target, what, answer, field)
	default:
		failed.Fault = power.Faultf(infrav1.DeviceFailedReason, "The answer of %s to %s is %s. If this lasts, look at the BMC's log.", c.target, what, answer)
	}
	// A BMC can act and then fail, but not act and then blame the request.
	failed.MaybeDelivered = status/100 != 4 && status != http.StatusNotImplemented
	return failed
}

func (c *call) notRedfish(what string) *failure {
	return &failure{Fault: power.Faultf(infrav1.DeviceFailedReason, "The answer of %s to %s is not Redfish. Check %s.address.", c.target, what, field)}
}

func (c *call) badLink(what string) *failure {
	return &failure{Fault: power.Faultf(infrav1.DeviceFailedReason, "The link to %s does not lead to %s, so it was not followed. Give the BMC's own address in %s.address.", what, c.target, field)}
}

// quotable reports whether a word, cut from a text of the BMC's, may appear in a message.
func (c *call) quotable(word, text string) bool {
	token := base64.RawStdEncoding.EncodeToString([]byte(c.login.Username + ":" + c.login.Password))
	text += " " + word // The word may have been unescaped.
	return plainWord.MatchString(word) && !strings.Contains(text, c.login.Password) && !strings.Contains(text, token)
}

// name returns the ID of the system at a link, for a message.
func (c *call) name(link string) string {
	if id := systemIn(link); c.quotable(id, link) {
		return id
	}
	return "(unprintable)"
}

// names lists the first few systems, for a message.
func (c *call) names(links []string) string {
	const most = 6
	var names []string
	for _, link := range slices.Sorted(slices.Values(links))[:min(len(links), most)] {
		names = append(names, c.name(link))
	}
	if len(links) > most {
		names = append(names, "and more")
	}
	return strings.Join(names, ", ")
}
