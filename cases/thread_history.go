package cases

import "github.com/lazysync/lazysync/script"

// ThreadHistory checks that a runtime counts threads that have exited, so that a measurement that assumed a
// single thread can be discarded.
var ThreadHistory = script.Family{Name: "ThreadHistory", Cases: []script.Case{
	{
		Name: "thread-history", Build: newHistoryBuild(1),
		Doc:    "In each frame a thread starts and exits between two reads of the history.",
		Oracle: "The history has grown by one, though no helper is running.",
	},
	{
		Name: "history-startup", Build: buildHistoryStartup,
		Doc:    "A thread starts and exits before the first read of the history; common frames follow.",
		Oracle: "The first read counts the thread, and later reads count no new threads.",
	},
	{
		Name: "history-none", Build: newHistoryBuild(0),
		Doc:    "Common frames with no new thread.",
		Oracle: "The history never grows.",
	},
	{
		Name: "history-reused-id", Build: newHistoryBuild(2),
		Doc:    "Two threads run sequentially, so the second can reuse the first's ID.",
		Oracle: "The history has grown by two.",
	},
	{
		Name: "history-cost", Build: buildHistoryCost,
		Axes: []script.Axis{
			{Key: "tracking", Values: []string{"on", "off"}},
			{Key: "creations", Values: []string{"repeated", "startup", "none"}},
		},
		Doc:    "Thread creation with no rendering. The runtime's share of a creation is reported separately from the host's start of the thread.",
		Oracle: "The history grows only while tracking is on.",
	},
}}

func (f fixture) readHistory() { f.Do(script.Op{Kind: script.History}) }

func (f fixture) spawnAndJoin() {
	f.Timed("thread-life", 0, func() {
		f.Timed("create", 1, func() { f.Spawn(1) })
		f.Join(f.On(1))
	})
}

func (f fixture) repeatWithShortLivedThreads(threadCount int) {
	f.repeatFrame(hudReadbacks, func() {
		f.readHistory()
		for range threadCount {
			f.spawnAndJoin()
		}
		f.readHistory()
		f.addHUDFrame(nil)
	})
}

func newHistoryBuild(threadCount int) func(*script.Builder) {
	return func(b *script.Builder) { newFixture(b).repeatWithShortLivedThreads(threadCount) }
}

func buildHistoryStartup(b *script.Builder) {
	f := newFixture(b)
	f.spawnAndJoin()
	f.repeatWithShortLivedThreads(0)
}

func buildHistoryCost(b *script.Builder) {
	f := fixture{b}
	marker := f.Alloc("mark", script.MemoryHeap, 4).Packed(4)
	f.Do(script.Op{Kind: script.Tracking, Value: map[string]uint32{"on": 1}[f.Param("tracking")]})
	if f.Param("creations") == "startup" {
		f.spawnAndJoin()
	}
	f.Cycle(cycleFrames, func() {
		if f.Param("creations") == "repeated" {
			f.spawnAndJoin()
		}
		f.readHistory()
		f.Write(marker, 1)
	})
}
