package evidence

import (
	"slices"
)

// A roundTrial is an arm's observation in one trial.
type roundTrial struct {
	trial       *Trial
	observation *Observation
}

// groupRounds returns a passing arm's trials, by round.
func (a *CaseRun) groupRounds(id ArmID) (rounds [][]roundTrial) {
	if !a.Passed(id) {
		return nil
	}
	indexByNumber := map[int]int{}
	for _, trial := range a.Trials {
		o := trial.findObservation(id)
		if trial.Purpose != Round || o == nil {
			continue
		}
		index, exists := indexByNumber[trial.Round]
		if !exists || trial.Round == 0 {
			index, indexByNumber[trial.Round], rounds = len(rounds), len(rounds), append(rounds, nil)
		}
		rounds[index] = append(rounds[index], roundTrial{trial, o})
	}
	return rounds
}

func (t *Trial) findObservation(id ArmID) *Observation {
	if i := slices.IndexFunc(t.Observations, func(o *Observation) bool { return o.ArmID == id }); i >= 0 {
		return t.Observations[i]
	}
	return nil
}

// Rounds returns a passing arm's observation in each round, which combines the round's trials.
func (a *CaseRun) Rounds(id ArmID) (rounds []*Observation) {
	for _, trials := range a.groupRounds(id) {
		rounds = append(rounds, combineTrials(trials))
	}
	return rounds
}

// combineTrials averages the times and counts of trials, which have the same number of frames.
func combineTrials(trials []roundTrial) *Observation {
	if len(trials) == 1 {
		return trials[0].observation
	}
	combined := &Observation{ArmID: trials[0].observation.ArmID, Counts: map[string]float64{}, Samples: map[string][]float64{}}
	for _, trial := range trials {
		o := trial.observation
		combined.Frames, combined.Nanoseconds, combined.Blocks = combined.Frames+o.Frames, combined.Nanoseconds+o.Nanoseconds, append(combined.Blocks, o.Blocks...)
		for name, count := range o.Counts {
			combined.Counts[name] += count
		}
		for name, samples := range o.Samples {
			combined.Samples[name] = append(combined.Samples[name], samples...)
		}
	}
	combined.Nanoseconds /= float64(len(trials))
	for name := range combined.Counts {
		combined.Counts[name] /= float64(len(trials))
	}
	return combined
}

// Times returns a passing arm's nanoseconds per frame in each round.
func (a *CaseRun) Times(id ArmID) (times []float64) {
	for _, o := range a.Rounds(id) {
		times = append(times, o.Nanoseconds)
	}
	return times
}

// Ratios returns the total time of id divided by that of base in each round, over the trials in which both ran.
func (a *CaseRun) Ratios(id, base ArmID) (ratios []float64) {
	if !a.Passed(base) {
		return nil
	}
	for _, trials := range a.groupRounds(id) {
		var total, baseTotal float64
		for _, t := range trials {
			if o := t.trial.findObservation(base); o != nil {
				total, baseTotal = total+t.observation.Nanoseconds, baseTotal+o.Nanoseconds
			}
		}
		if baseTotal > 0 {
			ratios = append(ratios, total/baseTotal)
		}
	}
	return ratios
}
