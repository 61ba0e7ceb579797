package cases

import "github.com/lazysync/lazysync/script"

// Lifetime checks pending GPU writes when a surface's memory is replaced, released or reused.
var Lifetime = script.Family{Name: "Lifetime", Cases: []script.Case{
	{
		Name: "backing-replace", Build: buildBackingReplace, Axes: []script.Axis{{Key: "every", Values: []string{"60", "1", "600"}}},
		Doc:    "After an untouched Lock, SetSurfaceDesc moves the target; its old memory is read, and reused by another surface. The axis sets the interval in frames.",
		Oracle: "The old memory holds the drawn pixels, and no late readback overwrites its next use.",
	},
	{
		Name: "final-release", Build: buildFinalRelease,
		Doc:    "A surface's last reference is released after an untouched Lock, and its memory is read.",
		Oracle: "The memory holds the drawn pixels.",
	},
	{
		Name: "nonfinal-release", Build: buildNonfinalRelease,
		Doc:    "AddRef and Release around an untouched Lock.",
		Oracle: "The reference counts are correct, neither call reads back, and the surface still works.",
	},
	{
		Name: "release-reuse", Build: buildReleaseReuse,
		Doc:    "A surface is released with draws pending, its memory is freed, and a new surface is allocated.",
		Oracle: "Nothing of the old surface reaches the new one.",
	},
	{
		Name: "release-written", Build: buildReleaseWritten,
		Doc:    "A new surface is drawn, gets a HUD from the CPU and is released. Its memory is read, and freed.",
		Oracle: "The memory holds the HUD over the drawn pixels.",
	},
	{
		Name: "shared-backing", Build: buildSharedBacking,
		Doc:    "Two surfaces wrap the same memory; each draws, and one is released.",
		Oracle: "Each sees the other's draws and CPU writes.",
	},
	{
		Name: "replace-locked", Build: buildReplaceLocked,
		Doc:    "SetSurfaceDesc on a surface that is locked.",
		Oracle: "REJECTED, as by the reference; or else both backings are correct.",
	},
}}

func (f fixture) moveTarget(to script.Layout) {
	f.Do(script.Op{Kind: script.SetDesc, Name: target, Layout: to})
}

// readColumn reads the center pixel of each row of l.
func (f fixture) readColumn(l script.Layout) {
	f.Read(l.Pixel(l.Width/2, 0).Every(2, l.Pitch), l.Height)
}

// untouchedReadbacks is the expected count of a frame with one Lock and no access.
var untouchedReadbacks = script.Budget{Eager: 1}

func buildBackingReplace(b *script.Builder) {
	const replacement = "reuser"
	f := newFixture(b)
	for _, next := range []script.Layout{f.Backing("spare", f.Size), f.Layout(target)} {
		f.Cycle(f.IntParam("every")-1, func() {
			f.Phase("steady")
			f.Expect(untouchedReadbacks)
			f.drawBackground(target)
			f.Locked(target, nil)
			f.Present(target)
		})
		f.Cycle(1, func() {
			f.Phase("transition")
			f.Expect(script.Budget{Eager: 2})
			oldLayout := f.Layout(target)
			f.drawBackground(target)
			f.Locked(target, nil)
			f.moveTarget(next)
			f.readColumn(oldLayout)
			f.Create(replacement, oldLayout)
			f.DrawRect(replacement, f.tileRect(3, 3), wallTexture)
			f.Locked(replacement, nil)
			f.Present(replacement)
			f.Call(script.Release, replacement)
		})
	}
}

func buildFinalRelease(b *script.Builder) {
	const temporary = "brief"
	f := newFixture(b)
	memory := f.Backing(temporary, f.Size)
	f.repeatFrame(untouchedReadbacks, func() {
		f.Create(temporary, memory)
		f.Draw(temporary)
		f.Locked(temporary, nil)
		f.Timed("transition", 0, func() { f.Call(script.Release, temporary) })
		f.readColumn(memory)
	})
}

func buildNonfinalRelease(b *script.Builder) {
	f := newFixture(b)
	f.repeatFrame(script.Budget{Eager: 2, Lazy: 1, Exclusive: 1, WritesOnly: true}, func() {
		f.drawBackground(target)
		f.Call(script.AddRef, target)
		f.Locked(target, func() { f.Call(script.Release, target) })
		f.DrawRect(target, f.tileRect(1, 0), wallTexture)
		f.Locked(target, func() { f.writeHUD(target) })
		f.Present(target)
	})
}

func buildReleaseReuse(b *script.Builder) {
	const recreated = "tenant"
	f := newFixture(b)
	f.Surface(recreated, f.Size)
	f.repeatFrame(oneReadback, func() {
		f.Draw(recreated)
		f.Timed("transition", 0, func() {
			f.Call(script.Release, recreated)
			f.Call(script.Free, recreated)
		})
		f.Surface(recreated, f.Size)
		f.DrawRect(recreated, f.tileRect(4, 4), wallTexture)
		f.Locked(recreated, func() { f.readColumn(f.Layout(recreated)) })
		f.Present(recreated)
	})
}

func buildReleaseWritten(b *script.Builder) {
	const temporary = "brief"
	f := newFixture(b)
	f.repeatFrame(oneReadbackWritesOnly, func() {
		f.Surface(temporary, f.Size)
		memory := f.Layout(temporary)
		f.Draw(temporary)
		f.Locked(temporary, func() { f.writeHUD(temporary) })
		f.Timed("transition", 0, func() { f.Call(script.Release, temporary) })
		f.Read(memory.Pixel(0, 0).Every(2, memory.Pitch), memory.Height)
		f.Call(script.Free, temporary)
	})
}

func buildSharedBacking(b *script.Builder) {
	const wrapper = "wrapper"
	f := newFixture(b)
	f.repeatFrame(script.Budget{Eager: 2, Lazy: 1, Exclusive: 1}, func() {
		f.Create(wrapper, f.Layout(target))
		f.drawBackground(target)
		f.Locked(target, nil)
		f.DrawRect(wrapper, f.tileRect(4, 4), wallTexture)
		f.Locked(wrapper, func() {
			f.readColumn(f.Layout(wrapper))
			f.writeHUDRow(wrapper, 0)
		})
		f.Call(script.Release, wrapper)
		f.Present(target)
	})
}

func buildReplaceLocked(b *script.Builder) {
	f := newFixture(b)
	other := f.Backing("spare", f.Size)
	f.repeatFrame(untouchedReadbacks, func() {
		oldLayout := f.Layout(target)
		f.drawBackground(target)
		f.Locked(target, func() { f.moveTarget(other) })
		f.readColumn(oldLayout)
		other = oldLayout
	})
}
