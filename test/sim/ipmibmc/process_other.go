//go:build !linux

package ipmibmc

import "syscall"

// childAttributes lets the code be compiled and linted on systems without ipmi_sim.
func childAttributes() *syscall.SysProcAttr {
	return nil
}
