package ipmi

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"syscall"

	"github.com/bougou/go-ipmi/pkg/types"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

var (
	errSilent         = errors.New("no answer")
	errUnreadable     = errors.New("no answer that can be read")
	errOnlyV15        = errors.New("no IPMI 2.0")
	errNoSuite        = errors.New("no cipher suite in common")
	errNoSessions     = errors.New("no session to spare")
	errSessionLost    = errors.New("the BMC dropped the session")
	errWrongLogin     = errors.New("wrong user name or password")
	errWrongRole      = errors.New("not an operator")
	errBMCKey         = errors.New("the session keys differ")
	errNoSoftOff      = errors.New("no soft-off")
	errMaybeDelivered = errors.New("the request was sent")
)

// refusal is a command that the BMC answered with an error.
type refusal struct {
	command types.Command
	code    types.CompletionCode
}

func (r refusal) Error() string {
	return fmt.Sprintf("%s with code %#02x (%s)", r.command.Name, uint8(r.code), types.StrCC(r.command, uint8(r.code)))
}

func (r refusal) notOffered() bool {
	return slices.Contains([]types.CompletionCode{
		types.CodeInvalidCommand, types.CodeInvalidCommandForLUN, types.CodeParameterOutOfRange,
		types.CodeRequestDataFieldInvalid, types.CodeSubFnDisabled,
	}, r.code)
}

// leavesDoubt is true of the codes that do not say that nothing was done.
func (r refusal) leavesDoubt() bool {
	return slices.Contains([]types.CompletionCode{
		types.CodeProcessTimeout, types.CodeCannotProvideResponse, types.CodeCannotExecuteDuplicatedRequest, types.CodeUnspecifiedError,
	}, r.code)
}

// fault puts an error into words. They hold no text of the BMC's, and none of a socket's, which names its port.
func (m *Method) fault(err error) *power.Fault {
	reason, words := m.explain(err)
	fault := power.Faultf(reason, "The BMC at %s %s", m.address, words)
	fault.MaybeDelivered = errors.Is(err, errMaybeDelivered)
	return fault
}

func (m *Method) explain(err error) (reason, words string) {
	const checkAddress = " Check spec.power.ipmi.address, that IPMI over LAN is enabled, and that UDP reaches it from the manager."
	refused, isRefusal := errors.AsType[refusal](err)
	_, isDNS := errors.AsType[*net.DNSError](err)
	errno, isErrno := errors.AsType[syscall.Errno](err)
	switch {
	case errors.Is(err, errWrongLogin):
		return infrav1.AuthenticationFailedReason,
			fmt.Sprintf("refused %s. Correct the Secret, and check that the user is enabled for IPMI over LAN.", m.login)
	case errors.Is(err, errWrongRole):
		return infrav1.AuthenticationFailedReason,
			fmt.Sprintf("refused %s as an operator. Enable the user, and give it the Operator privilege on the LAN channel.", m.login)
	case errors.Is(err, errOnlyV15):
		return infrav1.NotSupportedReason, "offers only IPMI 1.5, which has no encryption. Update its firmware, or use another method."
	case errors.Is(err, errNoSuite):
		return infrav1.NotSupportedReason, "offers operators neither cipher suite 17 nor 3. Enable one of them in the BMC."
	case errors.Is(err, errBMCKey):
		return infrav1.NotSupportedReason, "took the password, but derived other session keys. Clear its IPMI encryption key (Kg), or use redfish."
	case errors.Is(err, errNoSoftOff):
		return infrav1.NotSupportedReason, "does not offer soft-off. Add ssh or nodePod to shut the host down."
	case errors.Is(err, errNoSessions):
		return infrav1.DeviceFailedReason, "has no session to spare. Look for another client that leaves its sessions open."
	case errors.Is(err, errSessionLost):
		return infrav1.DeviceFailedReason, "dropped the session during the login. If this lasts, restart the BMC."
	case errors.Is(err, errUnreadable):
		return infrav1.DeviceFailedReason, "gave no answer that can be read. Check spec.power.ipmi.address; if it is right, restart the BMC."
	case isRefusal && (refused.code == types.CodeInsufficientPrivilege || refused.command == types.CommandSetSessionPrivilegeLevel):
		return infrav1.DeviceFailedReason, fmt.Sprintf("refused %v. Give the user the Operator privilege on the LAN channel.", refused)
	case isRefusal:
		return infrav1.DeviceFailedReason, fmt.Sprintf("refused %v. If this lasts, look at its event log or restart it.", refused)
	case isDNS:
		return infrav1.DeviceUnreachableReason, "has a name that cannot be resolved. Check spec.power.ipmi.address and the manager's DNS."
	case isErrno:
		return infrav1.DeviceUnreachableReason, fmt.Sprintf("cannot be reached: %v.", errno) + checkAddress
	}
	return infrav1.DeviceUnreachableReason, "does not answer." + checkAddress
}
