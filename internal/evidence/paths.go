package evidence

import (
	"path/filepath"
	"regexp"
	"strings"
)

// pathRoot matches the start of an absolute Unix, drive-letter or UNC path.
const pathRoot = `(?:(?:file://)?/|[A-Za-z]:[\\/]+|\\\\+)`

// Each pattern matches an absolute path up to the first character of its last element. A first
// element with "=" is excluded, because "/layer=wat/case=..." is a pattern of go test.
var absolutePaths = []*regexp.Regexp{
	regexp.MustCompile(`(?m)((?:^|[\s=(])["'])` + pathRoot + `[^"'\n/\\=]+[\\/](?:[^"'\n]*[\\/])?([^"'\n/\\])`),
	regexp.MustCompile(`(?m)(^[-+]?|[\s="'(:,;\[` + "`" + `])` + pathRoot + `[^\s"'/\\=]+[\\/](?:[^\s"']*[\\/])?([^\s"'/\\])`),
}

// StripDirectories replaces each absolute path in text with its last element. A path with spaces
// is recognized only inside quotes, and a path with one element is unchanged.
func StripDirectories(text string) string {
	for _, pattern := range absolutePaths {
		text = pattern.ReplaceAllString(text, "${1}${2}")
	}
	return text
}

// stripAbsolutePaths applies StripDirectories to every free-text field. Case names and parameters
// are unchanged, because compare matches runs by them.
func (r *Run) stripAbsolutePaths() {
	var replacements []string
	for i, artifact := range r.Subjects {
		if filepath.IsAbs(artifact.Name) {
			r.Subjects[i].Name = filepath.Base(artifact.Name)
			replacements = append(replacements, artifact.Name, r.Subjects[i].Name)
		} else {
			r.Subjects[i].Name = StripDirectories(artifact.Name) // the path may be from another operating system
		}
	}
	artifactNames := strings.NewReplacer(replacements...)
	for _, field := range r.listTextFields() {
		*field = StripDirectories(artifactNames.Replace(*field))
	}
	for _, s := range r.Sessions {
		s.Note = StripDirectories(s.Note) // exactly as compare normalizes the revised run's note
	}
}

func (r *Run) listTextFields() (fields []*string) {
	addArm := func(arm *Arm) {
		fields = append(fields, &arm.KnownReason, &arm.ReproduceCommand)
		for i := range arm.Reason {
			fields = append(fields, &arm.Reason[i])
		}
	}
	for _, s := range r.Sessions {
		fields = append(fields, &s.Skipped)
	}
	for _, a := range r.CaseRuns {
		fields = append(fields, &a.Error)
		for _, arm := range a.Arms {
			addArm(arm)
		}
		for _, c := range a.Comparisons {
			fields = append(fields, &c.Outcome)
		}
		for _, trial := range a.Trials {
			if trial.FailedArm != nil {
				addArm(trial.FailedArm)
			}
		}
	}
	return fields
}
