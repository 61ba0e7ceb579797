// Package fuzz searches for failures with random scripts, and shrinks the failing inputs.
package fuzz

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/lazysync/lazysync/internal/abi"
	"github.com/lazysync/lazysync/script"
)

// A generator proposes operations, and its Recorder accepts those that are valid and race-free.
type generator struct {
	*rand.Rand
	script.Recorder
	// These flags cache what the scope allows, which reduces the number of rejected operations.
	hasKeptPointers, hasX86Tiers, hasFailures, hasWrites bool

	buffers          []buffer
	nameCount        int
	recentBoundaries []script.Addr // start and end addresses of generated rectangles
	thread           int           // the thread of the next operation
	helpers          [3]helperState
}

type buffer struct {
	name   string
	memory script.Memory
	bytes  int
}

type helperState struct{ hasEvents, alive, running bool }

// An action appends a few operations of one group.
type action struct {
	weight int
	group  abi.Group
	run    func(*generator)
}

var actions = []action{
	{2, abi.Core, (*generator).addCreate}, {10, abi.Core, (*generator).addDraw}, {4, abi.Core, (*generator).addPresent},
	{2, abi.Core, (*generator).addLock}, {2, abi.Core, (*generator).addUnlock},
	{6, abi.Core, (*generator).addRead}, {7, abi.Core, (*generator).addWrite},
	{3, abi.Bulk, (*generator).addBulkAccess}, {3, abi.X87, (*generator).addConvert}, {2, abi.HostIO, (*generator).addHostCopy},
	{5, abi.GDI, (*generator).addGDIOp}, {1, abi.GDI, (*generator).toggleDC},
	{3, abi.Blit, (*generator).addBlt}, {2, abi.Blit, (*generator).addFlip},
	{1, abi.Blit, (*generator).addSpecialBlt}, {1, abi.Blit, (*generator).addLockWithFlags},
	{4, abi.Lifetime, (*generator).addLifetimeOp}, {1, abi.Errors, (*generator).addReadFailing},
	{5, abi.Threads, (*generator).scheduleHelper}, {1, abi.Threads, (*generator).addContendedReads}, {1, abi.History, (*generator).addHistory},
}

// Generate returns the script for seed, restricted to the operations in scope. The oracle may still reject the
// script if a float operand is not finite.
func Generate(seed uint64, scope Scope) []script.Op {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0x1A27)), Recorder: scope.newRecorder(),
		hasKeptPointers: scope.allows(script.Step{KeptPointer: true, KeptWrite: true}),
		hasWrites:       scope.allows(script.Step{Kind: script.Write}),
		hasX86Tiers:     scope.allows(script.Step{Kind: script.Read, Path: script.PathInterp}),
	}
	// Each script omits a random subset of the groups, so that the remaining groups interact more often.
	var weightedActions []func(*generator)
	isOmitted := map[abi.Group]bool{}
	for _, a := range actions {
		if _, isDecided := isOmitted[a.group]; !isDecided {
			isOmitted[a.group] = a.group != abi.Core && g.isOneIn(2)
		}
		if !isOmitted[a.group] {
			weightedActions = append(weightedActions, slices.Repeat([]func(*generator){a.run}, a.weight)...)
		}
	}
	g.hasFailures = !isOmitted[abi.Errors] && scope.allows(script.Step{Kind: script.Present, Failing: true})
	g.addCreate()
	for range 4 + g.IntN(16) {
		g.thread = g.pickThread()
		pickRandom(g, weightedActions...)(g)
	}
	g.finishScript()
	return g.Ops
}

func pickRandom[T any](g *generator, options ...T) T { return options[g.IntN(len(options))] }

func (g *generator) isOneIn(n int) bool { return g.IntN(n) == 0 }

// boundaryBiasedInt returns a random integer in [1, maximum], biased towards both bounds.
func (g *generator) boundaryBiasedInt(maximum int) int {
	return pickRandom(g, 1, min(2, maximum), maximum, 1+g.IntN(maximum), 1+g.IntN(maximum))
}

func (g *generator) newName(prefix string) string {
	g.nameCount++
	return fmt.Sprint(prefix, g.nameCount)
}

// addOp occasionally makes readbacks fail during op, if the script's rules allow that.
func (g *generator) addOp(op script.Op) bool {
	failingOp := op
	failingOp.Failing = true
	return g.hasFailures && g.isOneIn(12) && g.addOpOn(g.thread, failingOp) || g.addOpOn(g.thread, op)
}

func (g *generator) addOpOn(thread int, op script.Op) bool {
	op.Thread = thread
	return g.Add(op) == nil
}

func (g *generator) pickThread() int {
	if thread := g.IntN(len(g.helpers)); g.helpers[thread].running {
		return thread
	}
	return 0
}

func (g *generator) signalAndWait(from, to int, event string) {
	g.addOpOn(from, script.Op{Kind: script.Signal, Name: event})
	g.addOpOn(to, script.Op{Kind: script.Wait, Name: event})
}

// resumeHelper lets thread run concurrently with the main thread, and spawns thread if necessary.
func (g *generator) resumeHelper(thread int) {
	h := &g.helpers[thread]
	if !h.hasEvents {
		g.addOpOn(0, script.Op{Kind: script.Event, Name: fmt.Sprint("go", thread)})
		g.addOpOn(0, script.Op{Kind: script.Event, Name: fmt.Sprint("done", thread)})
	}
	if h.alive {
		g.signalAndWait(0, thread, fmt.Sprint("go", thread))
	} else {
		h.alive = g.addOpOn(0, script.Op{Kind: script.Spawn, Peer: thread})
	}
	h.hasEvents, h.running = true, h.alive
}

// waitForHelper makes the main thread wait for thread, if thread is running.
func (g *generator) waitForHelper(thread int) {
	if h := &g.helpers[thread]; h.running {
		g.signalAndWait(thread, 0, fmt.Sprint("done", thread))
		h.running = false
	}
}

func (g *generator) joinHelper(thread int) {
	if h := &g.helpers[thread]; h.alive {
		g.addOpOn(thread, script.Op{Kind: script.Exit})
		g.addOpOn(0, script.Op{Kind: script.Join, Peer: thread})
		h.alive, h.running = false, false
	}
}

func (g *generator) scheduleHelper() {
	switch g.thread = 1 + g.IntN(len(g.helpers)-1); {
	case !g.helpers[g.thread].running:
		g.resumeHelper(g.thread)
		pickRandom(g, (*generator).addRead, (*generator).addWrite, (*generator).addDraw)(g)
	case g.isOneIn(3):
		g.joinHelper(g.thread)
	default:
		g.waitForHelper(g.thread)
	}
}

// addContendedReads makes two threads read the same pending pixel concurrently. The probability is low,
// because a checking run delays that readback.
func (g *generator) addContendedReads() {
	s, ok := g.pickSurface()
	if !ok || !g.isOneIn(6) {
		return
	}
	g.waitForHelper(1)
	g.waitForHelper(2)
	g.thread = 0
	g.drawRect(s, s.Bounds())
	if !g.addOp(script.Op{Kind: script.Lock, Name: s.Name, Rect: s.Bounds()}) {
		return
	}
	if g.resumeHelper(1); !g.helpers[1].running { // a single contended read would block until a timeout
		return
	}
	for thread := range 2 {
		g.addOpOn(thread, script.Op{Kind: script.Read, From: s.Packed(2), Count: 1, Contended: true})
	}
	g.waitForHelper(1)
}

func (g *generator) addHistory() {
	if g.isOneIn(4) {
		g.addOpOn(0, script.Op{Kind: script.Tracking, Value: g.Uint32N(2)})
	}
	g.addOpOn(0, script.Op{Kind: script.History})
}

// finishScript joins the helpers and presents every surface, because only a Present reveals the GPU's copy.
func (g *generator) finishScript() {
	g.thread = 0
	for thread := range g.helpers {
		g.joinHelper(thread)
	}
	for _, s := range g.Surfaces() {
		g.prepareForGPU(s)
	}
	for _, s := range g.Surfaces() {
		g.addOp(script.Op{Kind: script.Present, Name: s.Name})
	}
}
