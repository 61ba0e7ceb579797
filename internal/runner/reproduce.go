package runner

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/plan"
	"github.com/lazysync/lazysync/internal/report"
	"github.com/lazysync/lazysync/internal/settings"
)

// A Failure is an INVALID arm, with what a command needs in order to repeat it.
type Failure struct {
	Setup    *Setup
	Layer    string
	Workload *plan.Workload
	Arm      *evidence.Arm
}

// listSettings returns the settings that the failure depends on. A baseline's arm is repeated as the artifact under test.
func (f Failure) listSettings() []settings.Assignment {
	s, properties := *f.Setup.Plan.Settings, settings.ReproducesCheck
	if i := slices.IndexFunc(s.Baselines, func(b settings.Baseline) bool { return b.Label == f.Arm.Subject }); i >= 0 {
		s.Wasm = s.Baselines[i].Path
	}
	if f.Arm.InTimedTrial {
		properties |= settings.ReproducesTrial
	}
	return s.ListNonDefault(properties)
}

// FormatCommand returns the lazysync command that repeats the arm. arguments start with the subcommand.
func (f Failure) FormatCommand(arguments ...string) string {
	words := slices.Concat([]string{"lazysync"}, arguments, []string{"--layers", f.Layer, "--arms", f.Arm.Name})
	for _, setting := range f.listSettings() {
		words = append(words, "--"+setting.Name, setting.Value)
	}
	return shellquote.Join(words...)
}

// FormatCaseCommand is FormatCommand for a subcommand that selects the arm's variant by a flag.
func (f Failure) FormatCaseCommand(subcommand string) string {
	name := f.Workload.Variant.String()
	if strings.Contains(name, ",") || name != strings.TrimSpace(name) { // which a list cannot hold
		return f.FormatCommand(subcommand, "--filter", "^"+regexp.QuoteMeta(name)+"$")
	}
	return f.FormatCommand(subcommand, "--cases", name)
}

// FormatGoTest returns the go test command that repeats the arm. For a failure in a timed trial
// that is a benchmark, with timingFlags.
func (f Failure) FormatGoTest(timingFlags ...string) string {
	var words []string
	for _, setting := range f.listSettings() {
		words = append(words, settings.GetVariableName(setting.Name)+"="+shellquote.Join(setting.Value))
	}
	// The pattern matches any top-level name, since a module chooses its own.
	key := f.Workload.Key(f.Layer)
	key.Case = regexp.QuoteMeta(key.Case) + "$"
	pattern := "'" + strings.ReplaceAll("/"+report.FormatArmName(key, f.Arm.Name), "'", `'\''`) + "'"
	if f.Arm.InTimedTrial {
		return strings.Join(slices.Concat(words, []string{"go test -run '^$' -bench", pattern}, timingFlags), " ")
	}
	return strings.Join(append(words, "go test -run", pattern), " ")
}
