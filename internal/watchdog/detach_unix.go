//go:build unix

package watchdog

import (
	"os/exec"
	"syscall"
)

// detachProcess starts process in a new session, so that the watchdog never receives the terminal's Ctrl-C.
func detachProcess(process *exec.Cmd) { process.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }
