package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/lazysync/lazysync/internal/evidence"
)

// Lines writes benchmark lines, with their headers and comments, to Candidate and Baselines.
// Both get the same header, because benchstat compares only results with equal keys.
type Lines struct {
	Run                  *evidence.Run
	Candidate, Baselines io.Writer
	// ByGoTest is true if package testing prints the platform header and the candidate's benchmark lines.
	ByGoTest bool
	// Rounds is the maximum number of lines per arm, or 0 for no limit.
	Rounds int

	session         *evidence.Session
	describedLayers []string // layers of session whose description has been written
	layer           string
	err             error
}

func (l *Lines) write(out io.Writer, text string) {
	if _, err := io.WriteString(out, text); l.err == nil {
		l.err = err
	}
}

func (l *Lines) writeBoth(text string) {
	l.write(l.Candidate, text)
	l.write(l.Baselines, text)
}

// WriteComment writes text that benchstat ignores.
func (l *Lines) WriteComment(text string) { l.write(l.Candidate, FormatComment(text)) }

// WriteHeader writes the session and layer headers for a, if they differ from the previous headers.
func (l *Lines) WriteHeader(a *evidence.CaseRun) {
	if s := l.Run.Sessions[a.SessionIndex]; s != l.session {
		l.endSession()
		l.session, l.describedLayers, l.layer = s, nil, ""
		if l.write(l.Baselines, FormatPlatform(s.Machine)); !l.ByGoTest {
			l.write(l.Candidate, FormatPlatform(s.Machine))
		}
		l.writeBoth(FormatComment(strings.Join(slices.Concat(formatRunMetadata(l.Run), formatSessionMetadata(s)), "\n")))
		if !a.TimesPrograms() {
			l.writeBoth(fmt.Sprintf("size: %sx%s\n", l.Run.Parameters["width"], l.Run.Parameters["height"]))
			for _, unit := range exactUnits {
				l.writeBoth("Unit " + unit + " assume=exact\n")
			}
		}
	}
	layer, _ := l.session.Layer(a.Layer)
	if !slices.Contains(l.describedLayers, a.Layer) {
		l.describedLayers = append(l.describedLayers, a.Layer)
		l.writeBoth(FormatComment(FormatLayer(layer)))
	}
	if l.layer != a.Layer {
		l.layer = a.Layer
		l.writeBoth(formatGLKey(layer))
	}
}

// WriteCaseRun writes a's verdicts, and the benchmark lines and details of each arm for which isSelected is true.
func (l *Lines) WriteCaseRun(a *evidence.CaseRun, isSelected func(evidence.ArmID) bool) error {
	l.WriteHeader(a)
	for _, arm := range a.Arms {
		if a.Rounds(arm.ArmID) == nil || !isSelected(arm.ArmID) {
			continue
		}
		out := l.Candidate
		if arm.IsBaseline() {
			if out = l.Baselines; len(l.Run.Subjects) > 2 { // this key lets benchstat -col baseline separate the baselines
				l.write(out, "baseline: "+arm.Subject+"\n")
			}
		}
		if arm.IsBaseline() || !l.ByGoTest {
			l.write(out, l.formatBenchmarkLines(a, arm.ArmID))
		}
		l.write(out, FormatComment(FormatDetails(a, arm.ArmID)))
	}
	if a.SelfComparison != nil {
		l.WriteComment(FormatSelfComparison(a))
	}
	for _, c := range a.Comparisons {
		l.WriteComment(a.Describe(c))
	}
	return l.err
}

// FormatArmName returns the subtest or sub-benchmark name of arm in the case k.
func FormatArmName(k evidence.Key, arm string) string {
	return fmt.Sprintf("layer=%s/case=%s/arm=%s", k.Layer, k.Case, arm)
}

// formatBenchmarkLines returns an arm's rounds as go test would print them.
func (l *Lines) formatBenchmarkLines(a *evidence.CaseRun, id evidence.ArmID) string {
	name := strings.Join(strings.Fields("Benchmark"+a.Family+"/"+FormatArmName(a.Key(), id.Name)), "_")
	if procs := l.session.Machine.Procs; procs > 1 {
		name += fmt.Sprint("-", procs)
	}
	var lines strings.Builder
	for round, line := range ComputeLines(a, id) {
		if l.Rounds == 0 || round < l.Rounds {
			fmt.Fprintf(&lines, "%s\t%v\n", name, testing.BenchmarkResult{N: line.Frames, Extra: line.ByUnit})
		}
	}
	return lines.String()
}

func (l *Lines) endSession() {
	if l.session != nil {
		l.writeBoth(FormatComment(formatLoad("after", l.session.After)))
	}
}

// End writes the last session's final load sample, and returns the first write error.
func (l *Lines) End() error {
	l.endSession()
	return l.err
}
