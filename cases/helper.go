package cases

import (
	"fmt"

	"github.com/lazysync/lazysync/script"
)

// A helper is a guest thread that synchronises with the main thread through the events start and done.
type helper struct {
	fixture
	main        fixture
	thread      int
	start, done string
}

func (f fixture) getHelper(thread int) helper {
	return helper{fixture{f.On(thread)}, f, thread, fmt.Sprint("start", thread), fmt.Sprint("done", thread)}
}

// newHelper creates the events of a helper without spawning the thread.
func (f fixture) newHelper(thread int) helper {
	h := f.getHelper(thread)
	f.Event(h.start)
	f.Event(h.done)
	return h
}

func (f fixture) spawnHelper(thread int) helper {
	h := f.newHelper(thread)
	h.spawn()
	return h
}

func (h helper) spawn()      { h.main.Spawn(h.thread) }
func (h helper) join()       { h.main.Join(h.Builder) }
func (h helper) wake()       { h.main.Wake(h.Builder, h.start) }
func (h helper) signalDone() { h.Wake(h.main.Builder, h.done) }

// runBlocking adds work on the helper while the main thread waits.
func (h helper) runBlocking(work func()) {
	h.main.Timed("handoff", 0, func() {
		h.wake()
		work()
		h.signalDone()
	})
}

// runConcurrently adds work on the helper and mainWork on the main thread, with no ordering between them.
func (h helper) runConcurrently(work, mainWork func()) {
	h.wake()
	work()
	mainWork()
	h.signalDone()
}

// readThenWrite reads a pixel of the target and writes a row of its HUD.
func (h helper) readThenWrite() {
	h.timeFirstAccess(func() { h.readPixel(target) })
	h.writeHUDRow(target, 0)
}

// An audioHelper mixes samples into a ring buffer, and accesses no surface.
type audioHelper struct {
	helper
	ring script.Operand
}

const audioSamples = 735 // samples per frame at 44.1 kHz and 60 Hz

func (f fixture) newAudioHelper() audioHelper {
	return audioHelper{f.newHelper(1), f.Alloc("ring", script.MemoryHeap, 4*audioSamples).Packed(4)}
}

// addHUDFrameWithAudio adds the common frame, concurrently with the helper's mixing.
func (a audioHelper) addHUDFrameWithAudio() {
	a.runConcurrently(func() {
		a.Write(a.ring, audioSamples)
		a.Read(a.ring, audioSamples)
	}, func() { a.main.addHUDFrame(nil) })
}
