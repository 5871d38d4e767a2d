package lab

import "syscall"

// childAttributes ties a child's life to ours. Its own process group keeps Ctrl-C from reaching
// it directly, so that Stop decides the order.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
