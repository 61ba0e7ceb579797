package cases

import "github.com/lazysync/lazysync/script"

// SharedOwnership shares surfaces between threads that run for the entire measurement.
var SharedOwnership = script.Family{Name: "SharedOwnership", Cases: []script.Case{
	{
		Name: "thread-owner-only", Build: buildThreadOwnerOnly,
		Doc:    "Only the thread that locked the target touches it; a second thread is idle.",
		Oracle: "The owner reads drawn pixels, and its row is preserved.",
	},
	{
		Name: "thread-read-write", Build: buildThreadReadWrite,
		Doc:    "Under the owner's Lock a helper reads a pixel and writes a row; the owner then writes another.",
		Oracle: "The helper reads this frame's pixel, and both rows are preserved, after one readback.",
	},
	{
		Name: "thread-write-only", Build: buildThreadWriteOnly,
		Doc:    "The only access under the owner's Lock is a helper's writing of the HUD.",
		Oracle: "No later readback overwrites the HUD.",
	},
	{
		Name: "thread-partial-row", Build: buildThreadPartialRow,
		Doc:    "A helper writes part of a row, and the owner then reads all of it.",
		Oracle: "The row holds the helper's pixels between the GPU's.",
	},
	{
		Name: "thread-disjoint", Build: buildThreadDisjoint,
		Doc:    "Two threads draw, lock and change a surface each, at the same time.",
		Oracle: "Both surfaces are correct, after one readback each.",
	},
	{
		Name: "thread-buffered-draws", Build: buildThreadBufferedDraws,
		Doc:    "The owner draws and wakes a helper with no Lock between; the helper locks and reads.",
		Oracle: "The helper sees draws that the owner may still have buffered.",
	},
	{
		Name: "thread-two-readers", Build: buildThreadTwoReaders,
		Doc:    "Two helpers read the same pending pixels at once. Checking runs delay the readback until both reads have started.",
		Oracle: "Both read this frame's pixels, after one readback.",
	},
}}

// repeatWithHelper repeats a frame that draws the target, calls access under a Lock, and presents the target.
func repeatWithHelper(b *script.Builder, readbacks script.Budget, access func(f fixture, h helper)) {
	f := newFixture(b)
	h := f.spawnHelper(1)
	f.repeatFrame(readbacks, func() {
		f.drawBackground(target)
		f.Locked(target, func() { access(f, h) })
		f.Present(target)
	})
}

func buildThreadOwnerOnly(b *script.Builder) {
	repeatWithHelper(b, oneReadback, func(f fixture, _ helper) {
		f.timeFirstAccess(func() { f.readPixel(target) })
		f.writeHUDRow(target, 0)
	})
}

func buildThreadReadWrite(b *script.Builder) {
	repeatWithHelper(b, oneReadback, func(f fixture, h helper) {
		h.runBlocking(h.readThenWrite)
		f.writeHUDRow(target, 1)
	})
}

func buildThreadWriteOnly(b *script.Builder) {
	repeatWithHelper(b, oneReadbackWritesOnly, func(_ fixture, h helper) { h.runBlocking(func() { h.writeHUD(target) }) })
}

func buildThreadPartialRow(b *script.Builder) {
	repeatWithHelper(b, oneReadback, func(f fixture, h helper) {
		y := f.Size.Y / 2
		h.runBlocking(func() { h.timeFirstAccess(func() { h.Write(h.Pixels(target, f.Size.X/3, y), f.Size.X/3) }) })
		f.Read(f.Pixels(target, 0, y), f.Size.X)
	})
}

func buildThreadDisjoint(b *script.Builder) {
	f := newFixture(b)
	h := f.spawnHelper(1)
	newUpdate := func(f fixture, surface string) func() {
		return func() {
			f.drawBackground(surface)
			f.Locked(surface, func() { f.writeHUD(surface) })
		}
	}
	f.repeatFrame(script.Budget{Eager: 2, Lazy: 2, Exclusive: 2, WritesOnly: true}, func() {
		h.runConcurrently(newUpdate(h.fixture, secondTarget), newUpdate(f, target))
		f.DrawRect(target, f.tileRect(7, 7), secondTarget)
		f.Present(target)
	})
}

func buildThreadBufferedDraws(b *script.Builder) {
	f := newFixture(b)
	h := f.spawnHelper(1)
	f.repeatFrame(oneReadback, func() {
		f.drawBackground(target)
		f.DrawRect(target, f.tileRect(4, 4), wallTexture)
		h.runBlocking(func() { h.Locked(target, h.readThenWrite) })
		f.Present(target)
	})
}

func buildThreadTwoReaders(b *script.Builder) {
	f := newFixture(b)
	readers := []helper{f.spawnHelper(1), f.spawnHelper(2)}
	f.repeatFrame(oneReadback, func() {
		f.drawBackground(target)
		f.Locked(target, func() {
			f.Timed("handoff", 0, func() {
				for _, h := range readers {
					h.wake()
					h.timeFirstAccess(func() {
						h.Do(script.Op{Kind: script.Read, From: h.Pixels(target, 0, f.Size.Y/2), Count: f.Size.X, Contended: true})
					})
				}
				for _, h := range readers {
					h.signalDone()
				}
			})
		})
		f.Present(target)
	})
}
