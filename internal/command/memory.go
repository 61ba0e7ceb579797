package command

import (
	"sync"
	"time"

	"github.com/lazysync/lazysync/internal/watchdog"
)

const memorySampleInterval = 200 * time.Microsecond

// startMemorySampler samples the total resident bytes of processes until stop is called, which returns the maximum.
// ru_maxrss is no substitute: it is per process, and on Linux a child's value starts at the peak of its parent.
func startMemorySampler(processes *watchdog.ProcessSet) (stop func() uint64) {
	var peakRSS uint64
	var sampler sync.WaitGroup
	done := make(chan struct{})
	sampler.Go(func() {
		for ticks := time.Tick(memorySampleInterval); ; {
			select {
			case <-done:
				return
			case <-ticks:
				peakRSS = max(peakRSS, sumRSS(processes))
			}
		}
	})
	return func() uint64 {
		close(done)
		sampler.Wait()
		return peakRSS
	}
}

func sumRSS(processes *watchdog.ProcessSet) (bytes uint64) {
	for _, p := range processes.FindProcesses() {
		if memory, err := p.MemoryInfo(); err == nil { // otherwise p has exited
			bytes += memory.RSS
		}
	}
	return bytes
}
