// Package targets measures the reference runtime against the speeds that docs/policies.md states.
package targets

import (
	"flag"
	"fmt"
	"image"
	"slices"
	"testing"
	"time"

	"github.com/lazysync/lazysync/internal/clock"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/plan"
	"github.com/lazysync/lazysync/internal/report"
	"github.com/lazysync/lazysync/internal/suite"
	"github.com/lazysync/lazysync/internal/testkit"
	"github.com/lazysync/lazysync/paired"
	"github.com/lazysync/lazysync/script"
)

var (
	roundCount = flag.Int("rounds", 30, "trials of each case")
	wasm       = flag.String("wasm", testkit.GetPath("guest", "reference.wasm"), "the artifact to measure")
)

var (
	eager, lazy, masked, rgba = newArmID("eager"), newArmID("lazy"), newArmID("masked"), newArmID(suite.LazyRGBA)
	floor                     = evidence.Floor
	policies                  = []evidence.ArmID{eager, lazy, newArmID("exclusive"), masked}
)

func newArmID(name string) evidence.ArmID {
	return evidence.ArmID{Subject: evidence.Candidate, Name: name}
}

// A targetRun is the interleaved rounds of one case.
type targetRun struct {
	*testing.B
	*evidence.CaseRun
}

// printRatio prints the median of the rounds' ratios, its exact 95% interval, and the limit that it should be under.
func (t targetRun) printRatio(label string, limit float64, ratios []float64) {
	if len(ratios) == 0 {
		t.Errorf("%s was not timed", label)
		return
	}
	interval, _ := report.ComputeMedianInterval(ratios)
	verdict := "undecided"
	if interval.High <= limit {
		verdict = "met"
	} else if interval.Low > limit {
		verdict = "missed"
	}
	fmt.Printf("# %-8s %-34s %-42s %6.3f (%.3f to %.3f), limit %.3g: %s\n", t.Layer, t.Case, label, paired.Median(ratios), interval.Low, interval.High, limit, verdict)
}

func (t targetRun) printFrameRatio(id, base evidence.ArmID, limit float64) {
	t.printRatio(id.Name+" / "+base.Name, limit, t.Ratios(id, base))
}

// computeSpanTimes returns a typical time of a span in each round. A mean resolves less than a tick of the
// clock, and leaving out the slowest tenth removes outliers.
func (t targetRun) computeSpanTimes(id evidence.ArmID, name string) (times []float64) {
	for _, o := range t.Rounds(id) {
		trimmed, sum := slices.Sorted(slices.Values(o.Samples[name])), 0.0
		trimmed = trimmed[:len(trimmed)-len(trimmed)/10]
		for _, sample := range trimmed {
			sum += sample
		}
		times = append(times, sum/float64(len(trimmed)))
	}
	return times
}

func combinePairs(a, b []float64, combine func(a, b float64) float64) (combined []float64) {
	for i := range min(len(a), len(b)) {
		combined = append(combined, combine(a[i], b[i]))
	}
	return combined
}

func divide(a, b float64) float64 { return a / b }

func (t targetRun) printSpanRatio(name string, id evidence.ArmID, limit float64) {
	t.printRatio(name+": "+id.Name+" / floor", limit, combinePairs(t.computeSpanTimes(id, name), t.computeSpanTimes(floor, name), divide))
}

// printProfile prints where some arms' time goes.
func (t targetRun) printProfile(ids ...evidence.ArmID) {
	for _, id := range ids {
		fmt.Printf("# %-8s %-34s %-10s frame %s", t.Layer, t.Case, id.Name, clock.FormatDuration(paired.Median(t.Times(id))))
		if t.Rounds(id)[0].Samples["first-access"] != nil {
			fmt.Print(", first access ", clock.FormatDuration(paired.Median(t.computeSpanTimes(id, "first-access"))))
		}
		fmt.Println()
	}
}

func newPolicyLimit(base evidence.ArmID, limit float64) func(targetRun) {
	return func(t targetRun) {
		for _, id := range policies {
			if id != base {
				t.printFrameRatio(id, base, limit)
			}
		}
	}
}

func combineChecks(checks ...func(targetRun)) func(targetRun) {
	return func(t targetRun) {
		for _, check := range checks {
			check(t)
		}
	}
}

func newLazyLimit(limit float64) func(targetRun) {
	return func(t targetRun) { t.printFrameRatio(lazy, floor, limit) }
}

var targets = []struct {
	name        string
	build       func(*script.Builder) // nil for a built-in case
	browserOnly bool
	time        time.Duration // of an arm in a round, where spans need more samples
	check       func(targetRun)
}{
	{name: "untouched-hud", browserOnly: true, time: 100 * time.Millisecond, check: func(t targetRun) {
		t.printFrameRatio(masked, rgba, 1.0/3)
		t.printRatio("(lazy - floor) / (lazy-rgba - floor)", 1.0/3,
			combinePairs(t.Ratios(lazy, floor), t.Ratios(rgba, floor), func(a, b float64) float64 { return (a - 1) / (b - 1) }))
		t.printFrameRatio(masked, floor, 1.25)
		t.printFrameRatio(floor, rgba, 1.0/3)
		t.printProfile(floor, masked, lazy, rgba, eager)
	}},
	{name: "thread-owner-only", browserOnly: true, time: 100 * time.Millisecond, check: func(t targetRun) {
		t.printSpanRatio("first-access", lazy, 1.5)
		t.printProfile(floor, lazy)
	}},
	{name: "read-sparse", browserOnly: true, check: newPolicyLimit(eager, 1.1)},
	{name: "read-scan", browserOnly: true, check: newPolicyLimit(eager, 1.1)},
	{name: "read-shifting", browserOnly: true, check: newPolicyLimit(eager, 1.1)},
	{name: "heap-loop", check: combineChecks(newPolicyLimit(eager, 1.01), newLazyLimit(2.5))},
	{name: "surface-loop", build: buildSurfaceLoop, check: newLazyLimit(2.5)},
	{name: "x87-heap", check: combineChecks(newPolicyLimit(eager, 1.01), newLazyLimit(4))},
	{name: "x87-heap/bytes=8/path=folded", check: newLazyLimit(1.5)},
	{name: "copy-64KB", build: newCopyBuilder(64 << 10), check: newLazyLimit(1.1)},
	{name: "copy-600KB", build: newCopyBuilder(600 << 10), check: newLazyLimit(1.1)},
	{name: "gdi-normal", time: 200 * time.Millisecond, check: func(t targetRun) { t.printSpanRatio("access", lazy, 6) }},
	{name: "either-thread", build: buildEitherThread, time: 200 * time.Millisecond, check: func(t targetRun) {
		more := combinePairs(t.computeSpanTimes(lazy, "helper"), t.computeSpanTimes(lazy, "owner"), func(a, b float64) float64 { return a - b })
		t.printRatio("(helper - owner) / one bare handoff", 2, combinePairs(more, t.computeSpanTimes(floor, "there-and-back"), func(a, b float64) float64 { return a / (b / 2) }))
	}},
}

// onSurface repeats accesses to a surface with nothing pending, so that no readback hides their cost.
func onSurface(b *script.Builder, accesses func(script.Layout)) {
	surface := b.Surface("surface", b.Size)
	b.Locked(surface, nil)
	b.Cycle(2, func() { b.Timed("access", 1, func() { accesses(b.Layout(surface)) }) })
}

func buildSurfaceLoop(b *script.Builder) {
	onSurface(b, func(l script.Layout) {
		b.Write(l.Packed(2), 8192)
		b.Read(l.Packed(2), 8192)
	})
}

func newCopyBuilder(bytes int) func(*script.Builder) {
	return func(b *script.Builder) {
		heap := b.Alloc("heap", script.MemoryHeap, bytes)
		onSurface(b, func(l script.Layout) {
			b.Write(heap.Packed(4), 1)
			b.Copy(l.Addr, heap, bytes)
			b.Copy(heap, l.Addr, bytes)
		})
	}
}

// buildEitherThread has the same pending pixel touched first by the thread that locked it, and then by another.
func buildEitherThread(b *script.Builder) {
	surface, start, done := b.Surface("surface", b.Size), b.Event("start"), b.Event("done")
	helper := b.Spawn(1)
	handOff := func(work func()) {
		b.Wake(helper, start)
		work()
		helper.Wake(b, done)
	}
	for _, toucher := range []*script.Builder{b, helper} {
		b.Cycle(1, func() {
			b.Expect(script.Budget{Eager: 1, Lazy: 1, Exclusive: 1})
			b.Timed("there-and-back", 0, func() { handOff(func() {}) })
			b.DrawRect(surface, image.Rect(0, 0, b.Size.X, 16), "")
			b.Locked(surface, func() {
				touch := func() { toucher.Read(b.Pixels(surface, 0, 0), 1) }
				if toucher == b {
					b.Timed("owner", 0, touch)
				} else {
					handOff(func() { helper.Timed("helper", 0, touch) })
				}
			})
		})
	}
}

func BenchmarkTargets(b *testing.B) {
	for _, name := range []string{"wat", "browser"} {
		b.Run(name, func(b *testing.B) {
			l := testkit.StartLayer(b, name, "-wasm", *wasm)
			for _, target := range targets {
				if target.browserOnly && name != "browser" {
					continue
				}
				b.Run(target.name, func(b *testing.B) {
					w := testkit.NewWorkload(l, target.name, target.build)
					if target.build == nil {
						w = testkit.FindWorkload(b, l, target.name)
					}
					arms := slices.Clone(l.Arms)
					if target.name == "untouched-hud" {
						arms = append(arms, suite.LazyRGBA)
					}
					target.check(targetRun{b, testkit.MeasureArms(b, l, w, plan.MeasureOptions{Rounds: *roundCount, Time: target.time}, arms...)})
					b.SkipNow() // which keeps package testing from timing it again
				})
			}
		})
	}
}
