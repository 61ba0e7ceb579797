package cases

import (
	"image"
	"slices"

	"github.com/lazysync/lazysync/script"
)

// Conformance covers the calls that Windows rejects, with the error codes from Wine's DirectDraw conformance
// tests. No other family makes a rejected call, so an incorrect error code fails only this family.
var Conformance = script.Family{Name: "Conformance", Cases: []script.Case{{
	Name: "refused-call", Axes: []script.Axis{refusalAxis}, Build: buildRefusedCall,
	Doc:    "With draws pending, the guest makes a call that Windows refuses. The guest then draws again, and writes the HUD.",
	Oracle: "The error code is Windows's, the call reads nothing back, and the surface still works.",
}}}

// A refusal makes one rejected call on the target. syncCount is the number of successful Locks and GetDCs in call.
type refusal struct {
	name      string
	syncCount int
	call      func(fixture)
}

func newLockCall(r func(bounds image.Rectangle) image.Rectangle) func(fixture) {
	return func(f fixture) { f.Do(script.Op{Kind: script.Lock, Name: target, Rect: r(f.Bounds(target))}) }
}

func newInvalidDescCall(newUpdate func(*script.Layout)) func(fixture) {
	return func(f fixture) {
		l := f.Layout(target)
		newUpdate(&l)
		f.moveTarget(l)
	}
}

var refusals = []refusal{
	{"lock-twice", 1, func(f fixture) {
		f.Locked(target, func() { f.Do(script.Op{Kind: script.Lock, Name: target, Rect: f.Bounds(target)}) })
	}},
	{"unlock-unlocked", 0, func(f fixture) { f.Call(script.Unlock, target) }},
	{"lock-inverted", 0, newLockCall(func(image.Rectangle) image.Rectangle { return image.Rectangle{image.Pt(2, 2), image.Pt(1, 3)} })},
	{"lock-past-edge", 0, newLockCall(func(bounds image.Rectangle) image.Rectangle { return bounds.Add(image.Pt(0, 1)) })},
	{"get-dc-twice", 1, func(f fixture) { f.WithDC(target, func() { f.Call(script.GetDC, target) }) }},
	{"release-dc-twice", 1, func(f fixture) {
		f.WithDC(target, func() {})
		f.Call(script.ReleaseDC, target)
	}},
	{"flip-locked", 1, func(f fixture) {
		f.Locked(target, func() { f.Do(script.Op{Kind: script.Flip, Name: target, Source: secondTarget}) })
	}},
	{"desc-no-pointer", 0, newInvalidDescCall(func(l *script.Layout) { l.Addr = script.Addr{} })},
	{"desc-odd-pitch", 0, newInvalidDescCall(func(l *script.Layout) { l.Pitch += 2 })},
}

var refusalAxis = func() script.Axis {
	axis := script.Axis{Key: "call"}
	for _, r := range refusals {
		axis.Values = append(axis.Values, r.name)
	}
	return axis
}()

func buildRefusedCall(b *script.Builder) {
	f, r := newFixture(b), refusals[slices.Index(refusalAxis.Values, b.Param(refusalAxis.Key))]
	readbacks := script.Budget{Eager: 1 + r.syncCount, Lazy: 1, Exclusive: 1, WritesOnly: true}
	if r.name == "get-dc-twice" || r.name == "release-dc-twice" {
		readbacks.Exclusive++
	}
	f.repeatFrame(readbacks, func() {
		f.drawBackground(target)
		r.call(f)
		f.DrawRect(target, f.tileRect(1, 0), wallTexture)
		f.Locked(target, func() { f.writeHUD(target) })
		f.Present(target)
	})
}
