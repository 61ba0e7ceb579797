// Package report formats a run's results as text, tables, benchmark lines and an HTML page. Output
// during a run and output from a stored run directory use the same code.
package report

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/kballard/go-shellquote"

	"github.com/lazysync/lazysync/internal/evidence"
)

// FormatStatus formats an arm's status, reason, image paths and reproduce command.
func FormatStatus(k evidence.Key, arm *evidence.Arm, imageDirectory string) string {
	lines := slices.Concat([]string{fmt.Sprintf("%s: %s", k.Title(arm.ArmID), arm.Status)}, arm.Reason, ListRemarks(arm))
	if arm.KnownReason == "" && imageDirectory != "" {
		lines = append(lines, "pictures: "+filepath.Join(imageDirectory, "{want,got,diff}.png"))
	}
	if arm.KnownReason == "" && arm.ReproduceCommand != "" {
		lines = append(lines, "again:    "+arm.ReproduceCommand)
	}
	return EscapeControls(strings.Join(lines, "\n  "))
}

// ListRemarks returns notes on arm's NeverDeferred, FellBack and Known fields.
func ListRemarks(arm *evidence.Arm) (remarks []string) {
	if arm.NeverDeferred {
		remarks = append(remarks, "never deferred: every readback finished before its Lock returned, so the case tested no barrier")
	} else if arm.FellBack {
		remarks = append(remarks, "fell back: the readback count exceeds the case's expected count for this policy")
	}
	if arm.KnownReason != "" && arm.Status == evidence.Invalid {
		remarks = append(remarks, "known invalid: "+arm.KnownReason)
	}
	if arm.KnownReason != "" && arm.Status == evidence.Pass {
		remarks = append(remarks, "the arm now passes; remove its entry from known-invalid")
	}
	return remarks
}

// IsNotable reports whether arm did not pass or has [Remarks].
func IsNotable(arm *evidence.Arm) bool { return arm.Status != evidence.Pass || ListRemarks(arm) != nil }

// A Notice is an arm that the report lists individually, with the key of its case.
type Notice struct {
	evidence.Key
	*evidence.Arm
	// Similar has the titles of other arms that probably have the same cause.
	Similar []string
}

var numbers = regexp.MustCompile(`0x[0-9A-Fa-f]+|[0-9][0-9,]*`)

// getCauseKey is equal for INVALID arms of one case and subject whose reasons differ only in their numbers. It is empty for other arms.
func (n Notice) getCauseKey() string {
	if n.Status != evidence.Invalid {
		return ""
	}
	name, _, _ := strings.Cut(n.Case, "/")
	if n.Layer == "command" { // a test's name may have a slash
		name = n.Case
	}
	return fmt.Sprintf("%q", []any{name, n.Subject, fmt.Sprint(n.Fails), n.KnownReason, numbers.ReplaceAllString(strings.Join(n.Reason, "\n"), "0")})
}

// groupNotices keeps the first notice of each cause, and lists the others in its Similar.
func groupNotices(notices []Notice) (groups []Notice) {
	indexByKey := map[string]int{}
	for _, n := range notices {
		key := n.getCauseKey()
		if index, isSeen := indexByKey[key]; isSeen && key != "" {
			groups[index].Similar = append(groups[index].Similar, n.Title(n.ArmID))
		} else {
			indexByKey[key], groups = len(groups), append(groups, n)
		}
	}
	return groups
}

// FormatSimilar returns indented lines that name n.Similar, or "".
func (n Notice) FormatSimilar() (text string) {
	for _, title := range n.Similar {
		text += "\n  likewise: " + EscapeControls(title)
	}
	return text
}

// CollectNotices returns the arms to list individually, and summary lines for the others: UNSUPPORTED
// arms by reason, never-deferred arms by case, and stubs.
func CollectNotices(results []*evidence.CaseRun) (notices []Notice, summaries []string) {
	unsupported, neverDeferred := map[string]int{}, map[string]int{}
	var called, missing []string
	for _, result := range results {
		for _, arm := range result.Arms {
			isCandidate := arm.Subject == evidence.Candidate
			if isCandidate {
				called, missing = append(called, arm.Stubs...), append(missing, arm.MissingStubs...)
			}
			switch {
			case isCandidate && arm.Status == evidence.Unsupported:
				unsupported[strings.Join(arm.Reason[:min(1, len(arm.Reason))], "")]++
			case isCandidate && arm.NeverDeferred && arm.KnownReason == "":
				name, _, _ := strings.Cut(result.Case, "/")
				neverDeferred[name]++
			case arm.MissingStubs != nil:
			case arm.Fails || isCandidate && IsNotable(arm):
				notices = append(notices, Notice{Key: result.Key(), Arm: arm})
			}
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(unsupported)) {
		summaries = append(summaries, english.Plural(unsupported[reason], "arm is", "arms are")+" UNSUPPORTED: "+reason)
	}
	var cases []string
	for _, name := range slices.Sorted(maps.Keys(neverDeferred)) {
		cases = append(cases, fmt.Sprintf("%s (%d)", name, neverDeferred[name]))
	}
	if cases != nil {
		summaries = append(summaries, "right but never deferred, so no barrier was tested: "+strings.Join(cases, ", "))
	}
	return groupNotices(notices), append(summaries, describeStubs(called, missing)...)
}

func describeStubs(called, missing []string) (lines []string) {
	slices.Sort(called)
	slices.Sort(missing)
	if called != nil {
		lines = append(lines, "stubs called: "+strings.Join(slices.Compact(called), ", "))
	}
	if missing != nil {
		lines = append(lines, "arms are INVALID because they called imports that have no result; to return 0 from each, set stub-imports to "+
			shellquote.Join(strings.Join(slices.Compact(missing), "=0,")+"=0"))
	}
	return lines
}

// DescribeGateFailures formats the comparisons whose gate is failed or undecided.
func DescribeGateFailures(results []*evidence.CaseRun) (lines []string) {
	for _, result := range results {
		for _, c := range result.Comparisons {
			if c.PreventsPass() {
				lines = append(lines, result.Describe(c))
			}
		}
	}
	return lines
}

// FormatSelfComparison formats the result of the A/A test in a.SelfComparison.
func FormatSelfComparison(a *evidence.CaseRun) string {
	return fmt.Sprintf("A/A, %s, against a copy of itself: %s", a.Key().Title(a.SelfComparison.ArmID), a.SelfComparison.Outcome)
}

var commentLines = strings.NewReplacer("\r\n", "\n# ", "\r", "\n# ", "\n", "\n# ")

// FormatComment prefixes each line of text with "# ", so that benchstat ignores the line.
func FormatComment(text string) string {
	return "# " + EscapeControls(commentLines.Replace(text)) + "\n"
}

var controlCharacter = regexp.MustCompile(`[^\P{Cc}\n\t]`)

// EscapeControls writes each control character of text as a Go escape, except line feeds and tabs.
func EscapeControls(text string) string {
	return controlCharacter.ReplaceAllStringFunc(text, func(character string) string { return strings.Trim(strconv.Quote(character), `"`) })
}
