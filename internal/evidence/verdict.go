package evidence

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lazysync/lazysync/internal/clock"
	"github.com/lazysync/lazysync/paired"
)

// NewComparison returns the comparison of arm with base. outcome describes verdict, or says why there is none.
func NewComparison(arm, base ArmID, verdict paired.Verdict, outcome string) *Comparison {
	c := &Comparison{
		ArmID: arm, Base: base, Kind: verdict.Kind, Gate: verdict.Gate, Headline: verdict.Headline(), Outcome: outcome,
		Trials: verdict.Trials, Pct: verdict.Pct,
	}
	if c.Gate == paired.Failed || c.Gate == paired.Undecided {
		c.Outcome += ", gate " + string(c.Gate)
	}
	if verdict.Kind != "" && !math.IsInf(verdict.HighPct, 1) {
		c.IntervalPct = []float64{verdict.LowPct, verdict.HighPct}
	}
	return c
}

// A Comparison is the result of comparing an arm with the arm Base.
type Comparison struct {
	ArmID
	Base ArmID `json:"base"`
	// Kind is empty if there is no verdict. Outcome then gives the reason.
	Kind paired.Kind `json:"kind,omitempty"`
	Gate paired.Gate `json:"gate,omitempty"`
	// Headline is the short form of the verdict, and Outcome is the full text.
	Headline string  `json:"headline,omitempty"`
	Outcome  string  `json:"outcome"`
	Trials   int     `json:"trials"`
	Pct      float64 `json:"pct"`
	// IntervalPct has the lower and upper bounds, or is empty if there are too few trials.
	IntervalPct []float64 `json:"interval_pct,omitempty"`
	// HorizonFrames is the number of consecutive frames that the verdict covers, or 0 for a program.
	HorizonFrames int `json:"horizon_frames,omitempty"`
	// WorstNs and P99Ns have the time of one frame or run, for Base and then for the arm, or are empty.
	WorstNs []float64 `json:"worst_ns,omitempty"`
	P99Ns   []float64 `json:"p99_ns,omitempty"`
}

// IsAgainstBaseline reports whether Base is another artifact rather than another policy.
func (c *Comparison) IsAgainstBaseline() bool { return c.Base.Subject != c.Subject }

// PreventsPass reports whether the comparison's gate is Failed or Undecided.
func (c *Comparison) PreventsPass() bool {
	return c.Gate == paired.Failed || c.Gate == paired.Undecided
}

// Describe formats c, one of a.Comparisons, as one line.
func (a *CaseRun) Describe(c *Comparison) string {
	baseName := c.Base.Name
	if c.IsAgainstBaseline() {
		baseName = c.Base.Subject
	}
	return fmt.Sprintf("%s, against %s: %s", a.Key().Title(c.ArmID), baseName, c.FormatWithTails())
}

// AddRemark appends a sentence to c.Outcome.
func (c *Comparison) AddRemark(remark string) {
	c.Outcome = strings.TrimPrefix(c.Outcome+"; "+remark, "; ")
}

// AddTransferIncrease appends the description of an increase in transfers, which fails the gate if failsGate is true.
func (c *Comparison) AddTransferIncrease(description string, failsGate bool) {
	if failsGate {
		c.Outcome = strings.Replace(c.Outcome, ", gate "+string(paired.Undecided), "", 1)
		c.Gate, description = paired.Failed, description+", gate "+string(paired.Failed)
	}
	c.AddRemark(description)
}

// SetTails sets c.WorstNs from each side's frame or run times, and c.P99Ns if hasPercentile is true and there are enough.
func (c *Comparison) SetTails(base, candidate []float64, hasPercentile bool) {
	for _, times := range [][]float64{base, candidate} {
		sorted := slices.Sorted(slices.Values(times))
		c.WorstNs = append(c.WorstNs, sorted[len(sorted)-1])
		if p99, exists := ComputePercentile(sorted, 99); exists && hasPercentile {
			c.P99Ns = append(c.P99Ns, p99)
		}
	}
}

// FormatTail formats WorstNs or P99Ns as "before -> now", or as "-" if it is empty.
func FormatTail(times []float64) string {
	if len(times) != 2 {
		return "-"
	}
	return clock.FormatDuration(times[0]) + " -> " + clock.FormatDuration(times[1])
}

// FormatWithTails returns c.Outcome, followed by the worst time and p99 of each side.
func (c *Comparison) FormatWithTails() string {
	text := c.Outcome
	if c.WorstNs != nil {
		text += "; worst " + FormatTail(c.WorstNs)
	}
	if c.P99Ns != nil {
		text += ", p99 " + FormatTail(c.P99Ns)
	}
	return text
}
