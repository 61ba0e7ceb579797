package script_test

import (
	"image"
	"slices"
	"strings"
	"testing"

	"github.com/lazysync/lazysync/script"
)

func buildTrace(body func(b *script.Builder, s string)) (*script.Trace, error) {
	c := script.Case{Name: "test", Build: func(b *script.Builder) { body(b, b.Surface("s", b.Size)) }}
	return c.Variants()[0].Trace(script.Scale{Size: image.Pt(16, 16)})
}

func TestInvalidScriptsAreRejected(t *testing.T) {
	for expected, body := range map[string]func(b *script.Builder, s string){
		"no Lock or GetDC of these bytes": func(b *script.Builder, s string) {
			b.Locked(s, nil)
			b.Draw(s)
			b.Read(b.Pixels(s, 0, 0), 1)
		},
		`bytes of surface "s" followed`: func(b *script.Builder, s string) {
			b.Draw(s)
			b.Do(script.Op{Kind: script.Lock, Name: s, Rect: image.Rect(2, 2, 6, 6)})
			b.Read(b.Pixels(s, 2, 2), 5)
		},
		`outside buffer "s"`:    func(b *script.Builder, s string) { b.Read(b.Pixels(s, 15, 15), 2) },
		`surface "s" is locked`: func(b *script.Builder, s string) { b.Locked(s, func() { b.Draw(s) }) },
		"still locked":          func(b *script.Builder, s string) { b.Do(script.Op{Kind: script.Lock, Name: s}) },
		"still in use":          func(b *script.Builder, s string) { b.Call(script.Free, s) },
		"can only be freed": func(b *script.Builder, s string) {
			pixel := b.Pixels(s, 0, 0)
			b.Draw(s)
			b.Call(script.Release, s)
			b.Read(pixel, 1)
		},
		`races with thread 0 on buffer "s"`: func(b *script.Builder, s string) {
			helper := b.Spawn(1)
			b.Write(b.Pixels(s, 0, 0), 4)
			helper.Read(b.Pixels(s, 3, 0), 1)
		},
		"without waiting for thread 1": func(b *script.Builder, s string) { b.Spawn(1).Read(b.Pixels(s, 0, 0), 1) },
		"must alternate":               func(b *script.Builder, _ string) { b.Call(script.Wait, b.Event("e")) },
		"creation or last Wait": func(b *script.Builder, _ string) {
			event := b.Event("e")
			b.Wake(b.Spawn(1), event)
			b.Call(script.Signal, event)
		},
		"thread 2 is not running":       func(b *script.Builder, s string) { b.On(2).Present(s) },
		"neither a bitmap":              func(b *script.Builder, s string) { b.Do(script.Op{Kind: script.FillRect, Name: s, Rect: b.Bounds(s)}) },
		"state differs after the cycle": func(b *script.Builder, s string) { b.Cycle(2, func() { b.Call(script.AddRef, s) }) },
		"before the first frame": func(b *script.Builder, s string) {
			b.Cycle(2, func() {})
			b.Present(s)
		},
	} {
		if _, err := buildTrace(body); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got error %v; expected an error that contains %q", err, expected)
		}
	}
}

func TestOnlyWritesOutsideALockNeedTracking(t *testing.T) {
	trace, err := buildTrace(func(b *script.Builder, s string) {
		b.Locked(s, func() { b.Write(b.Pixels(s, 0, 0), 1) })
		b.Read(b.Pixels(s, 0, 0), 1)
		b.Write(b.Pixels(s, 0, 0), 1)
	})
	if err != nil {
		t.Fatal(err)
	}
	for i, step := range trace.Steps {
		if step.KeptWrite != (i == len(trace.Steps)-1) {
			t.Errorf("%s: KeptWrite is %v; expected true only for the last step", trace.Describe(i), step.KeptWrite)
		}
	}
}

func TestFrameWeightsSumToFrameCount(t *testing.T) {
	trace, err := buildTrace(func(b *script.Builder, _ string) { b.Cycle(599, func() {}) })
	if err != nil {
		t.Fatal(err)
	}
	frames := 0
	for _, stage := range trace.Stages[trace.SteadyStage():] {
		frames += 1 + stage.Repeats
	}
	if trace.Period > 8 || frames != 599 {
		t.Errorf("the cycle has %d frames of total weight %d; expected at most 8 of total weight 599", trace.Period, frames)
	}
}

func TestReadsThatRaceWithALockAreMarked(t *testing.T) {
	const start = "alloc m count=512; create s layout=m+0,8x8,16; draw s rect=0,0,8,8; event e; event f; spawn peer=1; "
	const lock, unlock, read = "1: lock s rect=0,0,8,8; ", "1: unlock s; ", "read from=m+0,2,2 count=1; "
	const toMain, toHelper = "1: signal e; wait e; ", "signal f; 1: wait f; "
	for text, expected := range map[string]struct{ racesLock, keptPointer bool }{
		lock + toMain + read + toHelper + unlock:                   {false, false},
		lock + read + toHelper + unlock:                            {true, true},
		lock + toMain + read + unlock:                              {false, true},
		lock + unlock + toMain + lock + read + toHelper + unlock:   {false, true},
		lock + "read from=m+128,2,2 count=1; " + toHelper + unlock: {false, false},
	} {
		ops, err := script.Parse("test.lzs", strings.ReplaceAll(start+text+"1: exit; join peer=1", ";", "\n"))
		if err != nil {
			t.Fatal(err)
		}
		trace, err := (&script.Script{Setup: ops}).Unroll()
		if err != nil {
			t.Fatal(err)
		}
		racesLock := slices.ContainsFunc(trace.Steps, func(s script.Step) bool { return s.RacesLock })
		keptPointer := slices.ContainsFunc(trace.Steps, func(s script.Step) bool { return s.KeptPointer })
		if racesLock != expected.racesLock || keptPointer != expected.keptPointer {
			t.Errorf("%s: RacesLock is %v and KeptPointer is %v; expected %+v", text, racesLock, keptPointer, expected)
		}
	}
}

func TestSingleFrameCycleIsRejected(t *testing.T) {
	_, err := buildTrace(func(b *script.Builder, s string) { b.Cycle(1, func() { b.Present(s) }) })
	if err == nil || !strings.Contains(err.Error(), "the cycle has 1 frame") {
		t.Errorf("got error %v; expected an error about a cycle of 1 frame", err)
	}
}
