package agent

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/hostcmd"
)

// wolInfo is the kernel's struct ethtool_wolinfo.
type wolInfo struct {
	command, supported, enabled uint32
	_                           [6]byte
}

// dataRequest is struct ifreq with a pointer in its union, which package unix does not export.
type dataRequest struct {
	name [unix.IFNAMSIZ]byte
	data *wolInfo
	_    [24]byte
}

// readWakeOn asks the kernel, since the host's ethtool is beyond the reach of a pod without privilege.
func readWakeOn(card string) (hostcmd.WakeOn, error) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return "", err
	}
	defer func() { _ = unix.Close(socket) }()
	request := dataRequest{data: &wolInfo{command: unix.ETHTOOL_GWOL}}
	copy(request.name[:unix.IFNAMSIZ-1], card)
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(socket), unix.SIOCETHTOOL, uintptr(unsafe.Pointer(&request))) //nolint:gosec // The kernel writes only the wolInfo.
	switch {
	case errors.Is(errno, unix.EOPNOTSUPP):
		return hostcmd.Unable, nil
	case errno != 0:
		return "", errno
	}
	return hostcmd.WakeOnOf(request.data.supported&unix.WAKE_MAGIC != 0, request.data.enabled&unix.WAKE_MAGIC != 0), nil
}
