package watchdog

import (
	"os/exec"
	"syscall"
)

// detachProcess starts process in a new process group, so that the watchdog never receives the console's Ctrl-C.
func detachProcess(process *exec.Cmd) {
	process.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}
