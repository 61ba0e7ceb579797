package command

import (
	"os"
	"syscall"
)

func newProcessGroupAttributes() *syscall.SysProcAttr { return nil }

// killGroups kills only leaders. The watchdog package kills their descendants.
func killGroups(leaders []*os.Process) {
	for _, leader := range leaders {
		_ = leader.Kill() // an error means that it has exited
	}
}

// wasKilled reports whether state is the one that killGroups causes.
func wasKilled(state *os.ProcessState) bool { return state.ExitCode() == 1 }

// wasInterrupted is false, because Windows has no termination signals.
func wasInterrupted(*os.ProcessState) bool { return false }
