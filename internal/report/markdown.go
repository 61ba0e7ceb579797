package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/lazysync/lazysync/internal/clock"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/paired"
)

// These limits keep the summary under the 65,536 characters of a pull request comment.
const (
	maxListItems     = 20
	maxItemBytes     = 400
	maxTableBytes    = 30_000
	maxMetadataBytes = 6000
)

var backticks = regexp.MustCompile("`+")

func buildFence(text string, minLength int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		minLength = max(minLength, len(run)+1)
	}
	return strings.Repeat("`", minLength)
}

// formatCodeBlock returns text in a fenced code block, which disables markup, links and mentions.
func formatCodeBlock(text string) string {
	fence := buildFence(text, 3)
	return fence + "text\n" + strings.TrimSuffix(text, "\n") + "\n" + fence + "\n\n"
}

func truncateText(text string, maxBytes int) string {
	if len(text) <= maxBytes {
		return text
	}
	prefix := text[:maxBytes]
	if end := strings.LastIndexByte(prefix, '\n'); end > 0 {
		prefix = prefix[:end+1]
	}
	return strings.ToValidUTF8(prefix, "") + "... (truncated; see index.html)"
}

func formatList(items []string) string {
	var text strings.Builder
	for _, item := range items[:min(len(items), maxListItems)] {
		item = truncateText(collapseWhitespace(item), maxItemBytes)
		fmt.Fprintf(&text, "- %[1]s %s %[1]s\n", buildFence(item, 1), item)
	}
	if len(items) > maxListItems {
		fmt.Fprintf(&text, "- and %d more, in index.html\n", len(items)-maxListItems)
	}
	return text.String()
}

// renderMarkdown returns a summary that is within the size limit of a pull request comment.
func (o overview) renderMarkdown() string {
	text := fmt.Sprintf("# lazysync: %s\n\n%s.\n\n", o.Headline, o.Summary)
	var changes, notices []string
	for _, c := range o.Changes {
		changes = append(changes, c.Title+": "+c.Outcome)
	}
	for _, n := range o.Notices {
		reason := slices.Concat(n.Reason[:min(1, len(n.Reason))], ListRemarks(n.Arm))
		title := n.Title(n.ArmID)
		if n.Similar != nil {
			title += fmt.Sprintf(", and %d more", len(n.Similar))
		}
		notices = append(notices, fmt.Sprintf("%s: %s: %s", title, n.Status, strings.Join(reason, "; ")))
	}
	if o.Warnings != nil {
		text += formatList(o.Warnings) + "\n"
	}
	if changes != nil || o.Unchanged != "" {
		text += "## Verdicts\n\n" + formatList(changes) + "\n" + o.Unchanged + "\n\n"
	}
	if notices = append(notices, o.Summaries...); notices != nil {
		text += "## Arms that need attention\n\n" + formatList(notices) + "\n"
	}
	if o.Proofs != nil {
		var proofs []string
		for _, p := range o.Proofs {
			proofs = append(proofs, p.String())
		}
		text += "## Proof record\n\n" + formatList(proofs) + "\n" + evidence.ProofLimits + "\n\n"
	}
	formatDetails := func(title, body string) string {
		return "<details><summary>" + title + "</summary>\n\n" + formatCodeBlock(body) + "</details>\n\n"
	}
	if rows := o.buildMedianTable(); len(rows) > 1 {
		var table strings.Builder
		_ = WriteTable(&table, rows) // a strings.Builder never returns an error
		text += formatDetails("Median times", truncateText(table.String(), maxTableBytes))
	}
	return text + formatDetails("Run metadata", truncateText(FormatMetadata(o.Run), maxMetadataBytes))
}

// buildMedianTable returns median times, with a row for each timed case and a column for each arm.
func (o overview) buildMedianTable() [][]string {
	arms := o.listArmNames()
	rows := [][]string{slices.Concat([]string{"layer", "case"}, arms, []string{evidence.Floor.Name})}
	for _, result := range o.Results {
		if result.Boundary == "" {
			continue
		}
		cells := []string{result.Layer, result.Case}
		for _, name := range arms {
			cells = append(cells, formatMedianCell(result, evidence.ArmID{Subject: evidence.Candidate, Name: name}))
		}
		cells = append(cells, formatMedianCell(result, evidence.Floor))
		rows = append(rows, cells)
	}
	return removeEmptyColumns(rows)
}

func formatMedianCell(a *evidence.CaseRun, id evidence.ArmID) string {
	if times := a.Times(id); times != nil {
		return clock.FormatDuration(paired.Median(times))
	}
	if arm := a.Arm(id); arm != nil {
		return formatStatus(arm)
	}
	return "-"
}

func (o overview) listArmNames() (names []string) {
	for _, result := range o.Results {
		for _, arm := range result.Arms {
			if arm.Subject == evidence.Candidate && !slices.Contains(names, arm.Name) {
				names = append(names, arm.Name)
			}
		}
	}
	return names
}
