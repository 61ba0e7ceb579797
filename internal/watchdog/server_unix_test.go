//go:build unix

package watchdog

import (
	"context"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

func TestSuspendedProcessIsKilledOnlyAfterResuming(t *testing.T) {
	child := exec.Command("sleep", "600")
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = child.Process.Kill() }()
	monitoredProcess, req := &process.Process{Pid: int32(child.Process.Pid)}, request{Timeout: time.Millisecond, Label: "sleep"}
	if err := child.Process.Signal(syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*gracePeriod)
	defer cancel()
	if killAfterTimeout(ctx, monitoredProcess, req); ctx.Err() == nil {
		t.Fatal("the suspended process was killed")
	}
	if err := child.Process.Signal(syscall.SIGCONT); err != nil {
		t.Fatal(err)
	}
	killAfterTimeout(t.Context(), monitoredProcess, req)
	if err := child.Wait(); err == nil {
		t.Error("the running process was not killed")
	}
}
