package suite

import (
	"slices"

	"github.com/lazysync/lazysync/internal/artifact"
	"github.com/lazysync/lazysync/internal/check"
	"github.com/lazysync/lazysync/internal/program"
	"github.com/lazysync/lazysync/internal/settings"
)

// paddingStep is 48 bytes of code under wazero on amd64, where functions are aligned to 16. So any
// alignmentCount successive placements put each function at each of its offsets in a cache line.
const (
	paddingStep    = 4
	alignmentCount = 4
)

// A variation is what a subject adds to every placement.
type variation struct {
	build artifact.Build
	work  program.ExtraWork
}

// getRoundSize returns the number of trials in a round, which covers each code alignment once. A browser
// aligns functions to cache lines itself, and with no baseline the artifact runs as it is.
func (l *Layer) getRoundSize() int {
	if len(l.Subjects) > 1 && l.Name() == settings.Wat {
		return alignmentCount
	}
	return 1
}

// countPlacements returns the number of compiled copies of each subject, after which trials reuse them.
func (l *Layer) countPlacements() int {
	const minCount, maxCount, maxCodeBytes = 16, 128, 32 << 20
	if l.Name() == settings.Browser { // which optimises each copy again in every case
		return minCount
	}
	count := maxCount
	for _, subject := range l.Subjects {
		count = min(count, maxCodeBytes/len(subject.Files[artifact.RuntimeFile])/alignmentCount*alignmentCount)
	}
	return max(count, minCount)
}

// getVariation returns how subject is built and run in the trial with the given index.
func (l *Layer) getVariation(subject *check.Subject, trialIndex int) variation {
	index := slices.Index(l.Subjects, subject)
	if len(l.Subjects) == 1 || index < 0 {
		return variation{}
	}
	v := l.variations[subject]
	v.build.Copy += 1 + index // two subjects with the same bytes would share their machine code
	v.build.Padding += paddingStep * (1 + trialIndex%l.countPlacements())
	return v
}
