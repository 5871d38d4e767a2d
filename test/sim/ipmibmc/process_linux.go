package ipmibmc

import "syscall"

// childAttributes ends ipmi_sim with the thread that started it, also when the test crashes.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
