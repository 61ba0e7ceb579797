package cases

import "github.com/lazysync/lazysync/script"

// ThreadExclusion measures the cost of creating a second thread separately from the extra readbacks that follow.
var ThreadExclusion = script.Family{Name: "ThreadExclusion", Cases: []script.Case{
	{
		Name: "thread-idle", Build: buildThreadIdle,
		Doc:    "The common frame, while a second thread exists and does nothing.",
		Oracle: "The frame is correct; exclusion costs two more readbacks.",
	},
	{
		Name: "thread-transition", Build: buildThreadTransition,
		Doc:    "A thread is created under a pending Lock, reads a pixel, writes a HUD row, and exits.",
		Oracle: "The new thread reads this frame's pixel, and its row is preserved.",
	},
	{
		Name: "thread-late-helper", Build: buildThreadLateHelper,
		Doc:    "300 common frames, then an audio helper starts, then more frames follow. The phases before, transition and after are reported separately.",
		Oracle: "Every frame is correct, and exclusion lasts from the transition on.",
	},
	{
		Name: "thread-early-helper", Build: buildThreadEarlyHelper,
		Doc:    "The common frame, with the audio helper present from start-up.",
		Oracle: "Every frame and the helper's ring buffer are correct.",
	},
}}

func buildThreadIdle(b *script.Builder) {
	f := newFixture(b)
	f.Spawn(1)
	f.repeatFrame(hudReadbacksMultithreaded, func() { f.addHUDFrame(nil) })
}

func buildThreadTransition(b *script.Builder) {
	f := newFixture(b)
	h := f.newHelper(1)
	f.repeatFrame(oneReadback, func() {
		f.drawBackground(target)
		f.Locked(target, func() {
			f.Timed("transition", 0, func() {
				h.spawn()
				h.readThenWrite()
				h.signalDone()
			})
		})
		f.Present(target)
		h.join()
	})
}

func buildThreadLateHelper(b *script.Builder) {
	f := newFixture(b)
	a := f.newAudioHelper()
	f.Lead(1, func() { // the first frame also uploads the textures
		f.Expect(hudReadbacks)
		f.addHUDFrame(nil)
	})
	f.Lead(299, func() {
		f.Phase("before")
		f.Expect(hudReadbacks)
		f.addHUDFrame(nil)
	})
	f.Lead(1, func() {
		f.Phase("transition")
		f.Expect(script.Budget{Eager: 4, Lazy: 1, Exclusive: 4, WritesOnly: true})
		f.drawBackground(secondTarget)
		f.Locked(secondTarget, nil)
		a.spawn()
		a.addHUDFrameWithAudio()
	})
	f.repeatFrame(hudReadbacksMultithreaded, func() {
		f.Phase("after")
		a.addHUDFrameWithAudio()
	})
}

func buildThreadEarlyHelper(b *script.Builder) {
	f := newFixture(b)
	a := f.newAudioHelper()
	a.spawn()
	f.repeatFrame(hudReadbacksMultithreaded, a.addHUDFrameWithAudio)
}
