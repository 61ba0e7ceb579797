package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lazysync/lazysync/internal/testkit"
)

// generateLargeRuntime returns the reference with as many functions, globals and calls as a real emulator has.
func generateLargeRuntime(b *testing.B) []byte {
	const functionCount, globalCount, stepCount = 19_000, 6_300, 8
	random := rand.New(rand.NewPCG(1, 2))
	var fields, table strings.Builder
	for i := range globalCount {
		fmt.Fprintf(&fields, "(global $large%d (mut i32) (i32.const %[1]d))", i)
	}
	for i := range functionCount {
		fmt.Fprintf(&table, " $handler%d", i)
		fmt.Fprintf(&fields, "(func $handler%d (param i32) (result i32)", i)
		for range stepCount {
			fmt.Fprintf(&fields, "(if (global.get $large%d) (then (global.set $large%d (call $handler%d (i32.load (local.get 0))))))",
				random.IntN(globalCount), random.IntN(globalCount), random.IntN(functionCount))
		}
		fields.WriteString("(return_call_indirect $handlers (param i32) (result i32) (local.get 0) (i32.load (local.get 0))))")
	}
	const memory = `(import "env" "memory" (memory 4608 4608 shared))`
	return testkit.BuildPatchedReference(b, fmt.Sprintf("@@ layout.wat\n-%s\n+%[1]s %s (table $handlers (export \"handlers\") funcref (elem%s))", memory, &fields, &table))
}

// BenchmarkStartUp measures a process from its start to its first result in the wat layer, and fails if the time or peak RSS exceeds its limit.
func BenchmarkStartUp(b *testing.B) {
	wasm := generateLargeRuntime(b)
	path := testkit.WriteFile(b, "large.wasm", wasm)
	b.Logf("the module has %d bytes", len(wasm))
	buildBinariesOnce()
	// A child process inherits its parent's peak RSS, so reset the peak of this process.
	debug.FreeOSMemory()
	testkit.Must(0, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0))(b)
	for b.Loop() {
		cache := "XDG_CACHE_HOME=" + b.TempDir()
		for _, state := range []struct {
			name  string
			limit time.Duration
		}{{"cold", 10 * time.Second}, {"warm", 3 * time.Second}} {
			c := newCommand(b, cache, commandBinary, "check", "--layers", "wat", "--arms", "lazy", "--cases", "untouched-hud", "--wasm", path)
			start := time.Now()
			output, err := c.CombinedOutput()
			elapsed := time.Since(start)
			if err != nil {
				b.Fatalf("%v: %s", err, output)
			}
			peakBytes := c.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10
			b.ReportMetric(elapsed.Seconds(), state.name+"-sec")
			b.ReportMetric(float64(peakBytes), state.name+"-peak-B")
			if elapsed > state.limit || peakBytes > 1e9 {
				b.Errorf("a %s start took %v and %d bytes; the limits are %v and 1 GB", state.name, elapsed, peakBytes, state.limit)
			}
		}
	}
	b.ReportMetric(0, "ns/op")
}
