package cases

import (
	"image"

	"github.com/lazysync/lazysync/script"
)

// UntouchedLocks checks the main benefit of lazy sync: a Lock without accesses causes no readback.
var UntouchedLocks = script.Family{Name: "UntouchedLocks", Cases: []script.Case{
	{
		Name: "untouched-hud", Build: buildUntouchedHUD,
		Doc:    "Three rounds of draws, each followed by a Lock; only the last Lock touches the target, to write a HUD.",
		Oracle: "This frame's background and the HUD are both preserved, with exactly 3 readbacks eager and at most 1 otherwise.",
	},
	{
		Name: "untouched-scene", Build: buildUntouchedScene,
		Doc:    "The same frame with a full background and small sprites: 1,100 draws.",
		Oracle: "Every draw is applied in order, under the HUD.",
	},
	{
		Name: "untouched-texture", Build: buildUntouchedTexture,
		Doc:    "Two textures are drawn into and locked; the CPU changes a row of one, and both are then sampled.",
		Oracle: "The target shows both textures' drawn pixels and the changed row.",
	},
	{
		Name: "heap-loop", Build: buildHeapLoop,
		Doc:    "A loop of stores and loads on ordinary memory, with no GPU work.",
		Oracle: "Every load returns what was stored, with no readback.",
	},
}}

func buildUntouchedHUD(b *script.Builder) {
	f := newFixture(b)
	strictBudget := hudReadbacks
	strictBudget.Strict = true
	f.repeatFrame(strictBudget, func() { f.addHUDFrame(nil) })
}

func buildUntouchedScene(b *script.Builder) {
	const drawCount = 1100 - 6 // the common frame and the full background make 6 draws
	f := newFixture(b)
	f.repeatFrame(hudReadbacks, func() {
		f.addHUDFrame(func() {
			f.Draw(target)
			for i := range drawCount {
				origin := image.Pt(i*97%f.Size.X, i*61%f.Size.Y)
				sprite := image.Rectangle{origin, origin.Add(image.Pt(16, 12))}
				f.DrawRect(target, sprite.Intersect(f.Bounds(target)), []string{wallTexture, floorTexture}[i/64%2])
			}
		})
	})
}

func buildUntouchedTexture(b *script.Builder) {
	f := newFixture(b)
	f.repeatFrame(script.Budget{Eager: 2, Lazy: 1, Exclusive: 1, WritesOnly: true}, func() {
		f.Draw(wallTexture)
		f.Locked(wallTexture, nil)
		f.Draw(floorTexture)
		f.Locked(floorTexture, func() { f.timeFirstAccess(func() { f.Write(f.Pixels(floorTexture, 0, 1), 128) }) })
		f.DrawRect(target, image.Rect(0, 0, 300, 64).Intersect(f.Bounds(target)), wallTexture)
		f.DrawRect(target, f.tileRect(2, 2), floorTexture)
		f.Present(target)
	})
}

func buildHeapLoop(b *script.Builder) {
	const wordCount = 4096
	buffer := b.Alloc("heap", script.MemoryHeap, 4*wordCount).Packed(4)
	b.Cycle(cycleFrames, func() {
		b.Timed("access", 2*wordCount, func() {
			b.Write(buffer, wordCount)
			b.Read(buffer, wordCount)
		})
	})
}
