package paired

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/lazysync/lazysync/internal/clock"
)

// A Func is a participant in a comparison.
type Func struct {
	Name string
	// Run performs the operation once. Run is called in a loop, and should take at least 20 ns.
	Run func()
	// Check, if set, returns an error if the last result of Run is incorrect. Check is called before and after the
	// timing of each trial.
	Check func() error
	// Setup, if set, is called at the start of each trial. Allocating new data in Setup removes memory placement bias.
	Setup func()
}

// Options control [Compare]. The zero value is usable.
type Options struct {
	Rule
	// Budget is the time budget of each comparison. The default is one second.
	Budget time.Duration
	Seed   uint64
}

// A Result compares one function with the base.
type Result struct {
	Name string
	Verdict
	// Invalid is the error that Func.Check returned. If Invalid is set, the verdict has no trials.
	Invalid error
}

func (r Result) String() string {
	if r.Invalid != nil {
		return fmt.Sprintf("%s: INVALID: %v", r.Name, r.Invalid)
	}
	return fmt.Sprintf("%s: %v", r.Name, r.Verdict)
}

const blocksPerTrial = 8

// Compare times each candidate against base. The error is non-nil only if base.Check fails.
func Compare(options Options, base Func, candidates ...Func) ([]Result, error) {
	return compareWithClock(clock.Now, options, base, candidates...)
}

func compareWithClock(now func() time.Duration, options Options, base Func, candidates ...Func) (results []Result, err error) {
	options.Claims = max(options.Claims, len(candidates))
	random, minSlotTime := rand.New(rand.NewPCG(options.Seed, 0)), GetMinSlotTime(clock.MeasureTick(now))
	for _, candidate := range candidates {
		c := &comparison{now: now, minSlotTime: minSlotTime, random: random, pair: [2]Func{base, candidate}}
		verdict := c.runSeries(&Series{Rule: options.Rule}, cmp.Or(options.Budget, time.Second))
		if c.checkErrors[0] != nil {
			return results, fmt.Errorf("base function %s is INVALID: %w", base.Name, c.checkErrors[0])
		}
		results = append(results, Result{candidate.Name, verdict, c.checkErrors[1]})
	}
	return results, nil
}

// A comparison runs the trials of two functions. Its arrays have the base first.
type comparison struct {
	now          func() time.Duration
	minSlotTime  time.Duration
	random       *rand.Rand
	pair         [2]Func
	callsPerSlot [2]int // set by the first trial
	checkErrors  [2]error
}

// runSeries runs trials until the verdict is final or the next trial would exceed budget.
func (c *comparison) runSeries(series *Series, budget time.Duration) Verdict {
	for start := c.now(); ; {
		trial, isValid := c.runTrial()
		if !isValid {
			return series.Judge(nil)
		}
		series.Trials = append(series.Trials, trial)
		if elapsed := c.now() - start; series.IsFinal() || elapsed+elapsed/time.Duration(len(series.Trials)) > budget {
			return series.GetVerdict()
		}
	}
}

func (c *comparison) timeCalls(side, callCount int) time.Duration {
	start := c.now()
	for range callCount {
		c.pair[side].Run()
	}
	return c.now() - start
}

func (c *comparison) checkResult(side int) bool {
	if check := c.pair[side].Check; check != nil {
		c.checkErrors[side] = check()
	}
	return c.checkErrors[side] == nil
}

// calibrateSlot returns a number of calls that takes at least c.minSlotTime. It must do so twice, in case of a stall.
func (c *comparison) calibrateSlot(side int) (callCount int) {
	for callCount = 1; ; callCount *= 2 {
		if c.timeCalls(side, callCount) >= c.minSlotTime && c.timeCalls(side, callCount) >= c.minSlotTime { //nolint:staticcheck // each call is a new measurement
			return callCount
		}
	}
}

func (c *comparison) runTrial() (trial Trial, isValid bool) {
	for _, side := range c.random.Perm(len(c.pair)) {
		if setup := c.pair[side].Setup; setup != nil {
			setup()
		}
		if c.timeCalls(side, 1); c.callsPerSlot[side] == 0 {
			c.callsPerSlot[side] = c.calibrateSlot(side)
		}
		if !c.checkResult(side) {
			return trial, false
		}
	}
	var blocks [2][blocksPerTrial]float64
	var slotCounts [2]int
	for _, side := range Order(c.random, len(c.pair), blocksPerTrial) {
		// Equal call counts cancel the per-slot overhead, unless that would make a slot far too long.
		callCount := min(max(c.callsPerSlot[0], c.callsPerSlot[1]), 4*c.callsPerSlot[side])
		blocks[side][slotCounts[side]/2] += float64(max(c.timeCalls(side, callCount), 1)) / float64(callCount)
		// Check each participant immediately after its last slot, because the two may share an output variable.
		if slotCounts[side]++; slotCounts[side] == 2*blocksPerTrial && !c.checkResult(side) {
			return trial, false
		}
	}
	return Trial{blocks[0][:], blocks[1][:]}, true
}
