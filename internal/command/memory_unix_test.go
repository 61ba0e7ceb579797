//go:build unix

package command_test

import (
	"bytes"
	"runtime"
	"testing"
)

func TestPeakRSSCoversOnlyTimedProcesses(t *testing.T) {
	const allocatedBytes = 64 << 20
	// dd keeps its buffer resident while it waits for the reader. "large" lasts for many sample intervals.
	const script = `case $1 in
		large) dd if=/dev/zero bs=65536k count=1 | { head -c 1; sleep 1; } ;;
		server) dd if=/dev/zero bs=65536k count=1 | { head -c 1; printf ready > state; sleep 1000; } ;;
		small) sleep 0.2 ;;
	esac`
	parentMemory := bytes.Repeat([]byte{1}, 2*allocatedBytes)
	for members, isIncluded := range map[string]bool{
		`"command": ["{bin}", "large"]`:                                                                                          true,
		`"command": ["{bin}", "small"], "setup": [{"run": ["{bin}", "large"]}]`:                                                  false,
		`"command": ["{bin}", "small"], "setup": [{"start": ["{bin}", "server"]}, {"wait": {"file": "state", "text": "ready"}}]`: false,
	} {
		f := newFixture(t, members, script)
		f.SampleMemory = true
		if peakRSS := f.assertPasses().PeakRSS; (peakRSS >= allocatedBytes) != isIncluded || peakRSS >= uint64(len(parentMemory)) {
			t.Errorf("%s: PeakRSS is %d, expected the %d allocated bytes to be included = %v", members, peakRSS, allocatedBytes, isIncluded)
		}
	}
	runtime.KeepAlive(parentMemory)
}
