package watchdog

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

const roleVariable = "LAZYSYNC_IS_WATCHDOG"

// The watchdog is this executable run with roleVariable set, which takes effect before main or any test starts.
func init() {
	if os.Getenv(roleVariable) != "" {
		serveRequests()
		os.Exit(0)
	}
}

// gracePeriod is added to each timeout, so that the monitored process can report a hang first.
const gracePeriod = time.Second

func serveRequests() {
	signal.Ignore(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	parent := &process.Process{Pid: int32(os.Getppid())}
	timers := map[int]context.CancelFunc{}
	var directories []string
	for requests := json.NewDecoder(os.Stdin); ; {
		var req request
		if requests.Decode(&req) != nil {
			break
		}
		if cancel := timers[req.Timer]; cancel != nil {
			cancel()
			delete(timers, req.Timer)
		}
		if req.Timeout > 0 {
			var ctx context.Context
			ctx, timers[req.Timer] = context.WithCancel(context.Background())
			go killAfterTimeout(ctx, parent, req)
		}
		if req.CleanupDirectory != "" {
			directories = append(directories, req.CleanupDirectory)
		}
	}
	for _, directory := range directories {
		if err := Reap(directory); err != nil {
			fmt.Fprintln(os.Stderr, "lazysync:", err)
		}
	}
}

// killAfterTimeout kills parent after req.Timeout. The timeout restarts whenever parent is suspended, as by Ctrl-Z.
func killAfterTimeout(ctx context.Context, parent *process.Process, req request) {
	const tickCount = 8
	ticker := time.NewTicker((req.Timeout + gracePeriod) / tickCount)
	defer ticker.Stop()
	for ticks := 0; ticks < tickCount; ticks++ {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if statuses, _ := parent.Status(); slices.Contains(statuses, process.Stop) { // Windows has no such status
			ticks = -1
		}
	}
	fmt.Fprintf(os.Stderr, "\n%s: INVALID\n  hung: no progress for %v, in timed code that cannot be interrupted; stopping the run\n", req.Label, req.Timeout)
	_ = parent.Kill() // parent may have already exited
}
