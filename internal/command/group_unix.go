//go:build unix

package command

import (
	"os"
	"syscall"
)

func newProcessGroupAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// killGroups kills the process group of each leader. It stops all leaders first,
// so that none observes the exit of another and then exits with an error.
func killGroups(leaders []*os.Process) {
	// An error means that the process or group has exited.
	for _, leader := range leaders {
		_ = leader.Signal(syscall.SIGSTOP)
	}
	for _, leader := range leaders {
		_, _ = leader.Kill(), syscall.Kill(-leader.Pid, syscall.SIGKILL)
	}
}

// getSignal returns the signal that terminated a process, or -1.
func getSignal(state *os.ProcessState) syscall.Signal {
	return state.Sys().(syscall.WaitStatus).Signal()
}

// wasKilled reports whether state is the one that killGroups causes.
func wasKilled(state *os.ProcessState) bool { return getSignal(state) == syscall.SIGKILL }

// wasInterrupted reports whether a process was terminated by a shutdown request, such as one from a later step.
func wasInterrupted(state *os.ProcessState) bool {
	return getSignal(state) == syscall.SIGTERM || getSignal(state) == syscall.SIGINT
}
