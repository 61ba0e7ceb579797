package report

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/lazysync/lazysync/internal/evidence"
)

// PageFile is the report's name in a run directory.
const PageFile = "index.html"

// RenderViews returns the files of a run directory that are derived from its results.
func RenderViews(r *evidence.Run) (map[string][]byte, error) {
	o := newOverview(r)
	page, err := o.renderPage()
	var candidate, baselines bytes.Buffer
	lines := Lines{Run: r, Candidate: &candidate, Baselines: &baselines}
	if reason := r.IncompleteReason(); reason != "" {
		lines.writeBoth(FormatComment("partial run: " + reason))
	}
	for _, result := range o.Results {
		if result.Boundary != "" {
			err = errors.Join(err, lines.WriteCaseRun(result, func(evidence.ArmID) bool { return true }))
		}
	}
	err = errors.Join(err, lines.End())
	views := map[string][]byte{PageFile: page, "README.md": []byte(o.renderMarkdown()), "benchmarks.txt": candidate.Bytes(), "baselines.txt": nil}
	if o.Proofs != nil {
		proofs, proofErr := json.MarshalIndent(o.Proofs, "", " ")
		views["proof.json"], err = append(proofs, '\n'), errors.Join(err, proofErr)
	}
	if len(r.Subjects) > 1 {
		views["baselines.txt"] = baselines.Bytes()
	}
	return views, err
}

// RenderPage renders the HTML report of r.
func RenderPage(r *evidence.Run) ([]byte, error) { return newOverview(r).renderPage() }

// RenderSummary renders the README.md of r's run directory.
func RenderSummary(r *evidence.Run) string { return newOverview(r).renderMarkdown() }
