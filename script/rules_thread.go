package script

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// A threadSet orders operations with vector clocks, in order to reject scripts that have data races.
type threadSet struct {
	byIndex      [MaxThreads]thread
	currentIndex int
	events       map[string]*event

	untracked    bool
	createdCount int // since the last History
}

type thread struct {
	state    threadState
	clock    vectorClock
	accesses []access
	spans    []string // open, innermost last
}

type threadState int

const (
	absent threadState = iota
	running
	exited
)

// A vectorClock contains, for each thread, the last operation that happens before the current one.
type vectorClock [MaxThreads]int

func (c *vectorClock) merge(o vectorClock) {
	for i := range c {
		c[i] = max(c[i], o[i])
	}
}

func (c vectorClock) includes(o vectorClock) bool {
	o.merge(c)
	return o == c
}

type event struct {
	signalled     bool
	lastClock     vectorClock // at the last Signal
	consumedClock vectorClock // at the creation or the last Wait
}

type accessMode bool

const (
	readAccess  accessMode = false
	writeAccess accessMode = true
)

type access struct {
	class string
	extent
	mode accessMode
	time int
}

func newThreadSet() threadSet {
	t := threadSet{events: map[string]*event{}}
	t.byIndex[0].state = running
	return t
}

func (t *threadSet) currentThread() *thread { return &t.byIndex[t.currentIndex] }

func (t *threadSet) switchThread(op Op) error {
	if op.Thread < 0 || op.Thread >= MaxThreads || t.byIndex[op.Thread].state != running {
		return fmt.Errorf("thread %d is not running", op.Thread)
	}
	t.currentIndex = op.Thread
	t.currentThread().clock[t.currentIndex]++
	return nil
}

func (t *threadSet) useBytes(e extent, mode accessMode) error {
	return t.checkAccess("buffer", e, mode)
}

func (t *threadSet) useObject(class, name string, mode accessMode) error {
	return t.checkAccess(class, extent{name, 0, 1}, mode)
}

func (t *threadSet) checkAccess(class string, e extent, mode accessMode) error {
	if other, found := t.findRace(class, e, mode); found {
		return fmt.Errorf("the operation races with thread %d on %s %q; order the accesses with an event", other, class, e.buffer)
	}
	t.recordAccess(class, e, mode)
	return nil
}

// findRace returns a thread with an access that conflicts with e and is not ordered before the current step.
func (t *threadSet) findRace(class string, e extent, mode accessMode) (other int, found bool) {
	for other := range t.byIndex {
		for _, u := range slices.Backward(t.byIndex[other].accesses) {
			if u.time <= t.currentThread().clock[other] {
				break
			}
			if u.class == class && u.overlaps(e) && (u.mode == writeAccess || mode == writeAccess) {
				return other, true
			}
		}
	}
	return 0, false
}

func (t *threadSet) recordAccess(class string, e extent, mode accessMode) {
	t.currentThread().accesses = append(t.currentThread().accesses, access{class, e, mode, t.currentThread().clock[t.currentIndex]})
}

// Access classes whose races set a flag on the step without making the script invalid.
const (
	// accessibilityClass is written by a Lock or GetDC that makes GPU writes accessible, and read by a CPU access.
	accessibilityClass = "exposure"
	// lockStateClass is written by every Lock, Unlock, GetDC and ReleaseDC of a GPU-written surface, and read by a CPU access.
	lockStateClass = "opening"
)

// recordAndDetectRace records an access to e, and reports whether the access races with an earlier one.
func (t *threadSet) recordAndDetectRace(class string, e extent, mode accessMode) bool {
	_, found := t.findRace(class, e, mode)
	t.recordAccess(class, e, mode)
	return found
}

func (t *threadSet) findPeer(step *Step, expected threadState, reason string) (*thread, error) {
	if step.Peer < 1 || step.Peer >= MaxThreads {
		return nil, fmt.Errorf("peer thread index is %d; expected 1 to %d", step.Peer, MaxThreads-1)
	}
	if t.byIndex[step.Peer].state != expected {
		return nil, fmt.Errorf("thread %d %s", step.Peer, reason)
	}
	return &t.byIndex[step.Peer], t.useObject("thread", fmt.Sprint(step.Peer), writeAccess)
}

func (t *threadSet) applySpawn(step *Step) error {
	peer, err := t.findPeer(step, absent, "has not been joined")
	if err != nil {
		return err
	}
	peer.state, peer.clock = running, t.currentThread().clock
	if !t.untracked {
		t.createdCount++
	}
	return t.useHistory(readAccess)
}

// useHistory records an access to the thread history. Thread creations commute, so they count as reads.
func (t *threadSet) useHistory(mode accessMode) error {
	return t.useObject("resource", "thread history", mode)
}

func (t *threadSet) applyExit(*Step) error {
	if t.currentIndex == 0 {
		return errors.New("the main thread cannot exit")
	}
	t.currentThread().state = exited
	return nil
}

func (t *threadSet) applyJoin(step *Step) error {
	peer, err := t.findPeer(step, exited, "has no Exit before this Join")
	if err != nil {
		return err
	}
	peer.state = absent
	t.currentThread().clock.merge(peer.clock)
	return nil
}

func (t *threadSet) applyEvent(step *Step) error {
	if step.Name == "" || t.events[step.Name] != nil {
		return fmt.Errorf("event name %q is empty or already in use", step.Name)
	}
	t.events[step.Name] = &event{consumedClock: t.currentThread().clock}
	return nil
}

// checkEventOrder checks that the Signals and Waits of an event alternate in every thread schedule.
func (t *threadSet) checkEventOrder(step *Step) (*event, error) {
	e := t.events[step.Name]
	switch {
	case e == nil:
		return nil, fmt.Errorf("event %q does not exist", step.Name)
	case e.signalled != (step.Kind == Wait):
		return nil, fmt.Errorf("the Signals and Waits of event %q must alternate, starting with a Signal", step.Name)
	case !t.currentThread().clock.includes(e.consumedClock):
		return nil, fmt.Errorf("%s races with the creation or last Wait of event %q", step.Kind, step.Name)
	}
	e.signalled = !e.signalled
	return e, nil
}

func (t *threadSet) applySignal(step *Step) error {
	e, err := t.checkEventOrder(step)
	if err == nil {
		e.lastClock = t.currentThread().clock
	}
	return err
}

func (t *threadSet) applyWait(step *Step) error {
	e, err := t.checkEventOrder(step)
	if err == nil {
		t.currentThread().clock.merge(e.lastClock)
		e.consumedClock = t.currentThread().clock
	}
	return err
}

func (t *threadSet) applyHistory(step *Step) error {
	step.Result, t.createdCount = t.createdCount, 0
	return t.useHistory(writeAccess)
}

func (t *threadSet) applyTracking(step *Step) error {
	t.untracked = step.Value == 0
	return t.useHistory(writeAccess)
}

func (t *threadSet) applyBegin(step *Step) error {
	t.currentThread().spans = append(t.currentThread().spans, step.Name)
	return nil
}

func (t *threadSet) applyEnd(step *Step) error {
	openSpans := t.currentThread().spans
	if len(openSpans) == 0 || openSpans[len(openSpans)-1] != step.Name {
		return fmt.Errorf("span %q is not the thread's innermost open span", step.Name)
	}
	t.currentThread().spans = openSpans[:len(openSpans)-1]
	return nil
}

// endFrame checks that the main thread has waited for all helper accesses and that every span is closed.
func (t *threadSet) endFrame() error {
	for i, th := range t.byIndex {
		if n := len(th.accesses); n > 0 && th.accesses[n-1].time > t.byIndex[0].clock[i] {
			return fmt.Errorf("the main thread ends a frame without waiting for thread %d", i)
		}
		if len(th.spans) > 0 {
			return fmt.Errorf("span %q is still open at the end of a frame", th.spans[0])
		}
	}
	return nil
}

func (t *threadSet) formatSummary() string {
	text := fmt.Sprint(t.untracked)
	for _, th := range t.byIndex {
		text += fmt.Sprint(" ", th.state)
	}
	for _, name := range slices.Sorted(maps.Keys(t.events)) {
		text += fmt.Sprint(" ", name, t.events[name].signalled)
	}
	return text
}
