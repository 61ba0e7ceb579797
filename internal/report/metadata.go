package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lazysync/lazysync/internal/artifact"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/settings"
)

// benchstat never compares results that differ in a "key: value" line. Only metadata that must
// prevent a comparison is written as such a line; all other metadata is written as comments.

// FormatPlatform returns the lines that start benchmark output, as go test writes them.
func FormatPlatform(m evidence.Machine) string {
	return fmt.Sprintf("goos: %s\ngoarch: %s\npkg: %s\ncpu: %s\n", m.OS, m.Arch, m.Package, m.CPU)
}

func formatPairs(values map[string]string, format string) (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if values[name] != "" {
			lines = append(lines, fmt.Sprintf(format, name, values[name]))
		}
	}
	return lines
}

// formatRunMetadata returns the metadata that all sessions share: artifacts, harness and parameters.
func formatRunMetadata(r *evidence.Run) (lines []string) {
	for _, subject := range r.Subjects {
		lines = append(lines, fmt.Sprintf("%s %q, sha256 %s", subject.Label, subject.Name, subject.SHA256))
		if len(subject.Files) > 1 {
			lines = append(lines, formatPairs(subject.Files, "  %s %s")...)
		}
		if _, hasRenderer := subject.Files[artifact.RendererFile]; hasRenderer {
			lines = append(lines, "  the browser layer uses the artifact's renderer and ignores the readback setting; the wat layer uses the harness's renderer")
		}
	}
	return append(lines,
		"harness "+strings.Join(formatPairs(r.Harness, "%s %.16s"), ", "),
		"parameters "+strings.Join(formatPairs(r.Parameters, "%s=%s"), " "))
}

// formatSessionMetadata returns the machine, shard, note and initial load of s.
func formatSessionMetadata(s *evidence.Session) []string {
	m := s.Machine
	lines := []string{fmt.Sprintf("machine %s/%s, %s, %d CPUs, %s, lazysync %s", m.OS, m.Arch, m.CPU, m.CPUs, m.Go, m.Lazysync)}
	if s.Shards > 1 {
		lines = append(lines, fmt.Sprintf("shard %d/%d", s.Shard, s.Shards))
	}
	if s.Note != "" {
		lines = append(lines, "note "+s.Note)
	}
	return append(lines, formatLoad("before", &s.Before))
}

// FormatMetadata formats the run metadata: artifacts, harness, parameters, and each session's machine and layers.
func FormatMetadata(r *evidence.Run) string {
	lines := formatRunMetadata(r)
	for _, s := range r.Sessions {
		lines = append(lines, formatSessionMetadata(s)...)
		for _, l := range s.Layers {
			lines = append(lines, FormatLayer(l))
		}
		lines = append(lines, formatLoad("after", s.After))
	}
	return strings.Join(lines, "\n")
}

func formatLoad(label string, m *evidence.LoadSample) string {
	if m == nil {
		return label + ", unknown: the session did not end"
	}
	text := fmt.Sprintf("%s, at %s, load ", label, m.Time.Format(time.RFC3339))
	if m.Load == nil {
		return text + "unknown"
	}
	return text + strings.Trim(fmt.Sprintf("%.2f", m.Load), "[]")
}

const softwareGLWarning = "GL is software: these figures say nothing of a hardware GPU"

// FormatLayer formats the engine, renderer and warnings of l.
func FormatLayer(l evidence.Layer) string {
	text := fmt.Sprintf("layer %s: %s", l.Name, l.Engine)
	if l.Renderer != "" {
		text += fmt.Sprintf("\n  renderer %s\n  readback %s", l.Renderer, l.Readback)
	}
	if l.Name == settings.Command {
		text += "\n  " + rssNote
	}
	if l.GL == "software" {
		text += "\n  " + softwareGLWarning
	}
	return text
}

// formatGLKey returns the "gl:" line, which prevents benchstat from comparing different kinds of GL.
func formatGLKey(l evidence.Layer) string {
	if l.Name == settings.Command {
		return ""
	}
	if l.GL == "none" {
		return "gl: none (CPU cost and counts only)\n"
	}
	return "gl: " + l.GL + "\n"
}
