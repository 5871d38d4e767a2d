//go:build !linux

package lab

import "syscall"

// childAttributes lets the code be compiled and linted on systems where the lab does not run.
func childAttributes() *syscall.SysProcAttr {
	return nil
}
