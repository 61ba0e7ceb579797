package settings

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
)

// EndSource separates one source of settings, such as the environment, from the next, such as the
// flags. Repeated values of a list add up within a source, and replace those of an earlier one.
func (s *Settings) EndSource() { s.appended = map[*[]string]bool{} }

func (s *Settings) appendTo(list *[]string, items ...string) {
	if !s.appended[list] {
		s.appended[list], *list = true, nil
	}
	*list = append(*list, items...)
}

func (s *Settings) newListSetter(list *[]string) func(string) error {
	return func(text string) error {
		s.appendTo(list)
		for item := range strings.SplitSeq(text, ",") {
			if item = strings.TrimSpace(item); item != "" {
				s.appendTo(list, item)
			}
		}
		return nil
	}
}

const variablePrefix = "LAZYSYNC_"

// GetVariableName returns the name of a setting's environment variable.
func GetVariableName(name string) string {
	return variablePrefix + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

// LoadEnvironment sets each flag for which isUsed is true and whose variable is set. A variable that
// has the prefix and is no setting is an error.
func LoadEnvironment(flags *flag.FlagSet, isUsed func(name string) bool) error {
	var errs []error
	var variables []string
	flags.VisitAll(func(f *flag.Flag) {
		variables = append(variables, GetVariableName(f.Name))
		text, isSet := os.LookupEnv(GetVariableName(f.Name))
		if f.Name == "browser" && text == "" {
			text = os.Getenv("CHROME")
		}
		// An empty variable counts as unset, unless that would silently check or store less.
		refusesEmpty := slices.Contains(ListNames(isPath), f.Name) || f.Name == "max-negative-delta-pct"
		if !isUsed(f.Name) || text == "" && (!isSet || !refusesEmpty) {
			return
		}
		if err := f.Value.Set(text); err != nil {
			errs = append(errs, fmt.Errorf("%s=%q: %w", GetVariableName(f.Name), text, err))
		}
	})
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		upper := strings.ToUpper(name)
		// Names ignore case on Windows, where LookupEnv has then found the variable.
		if _, wasRead := os.LookupEnv(upper); strings.HasPrefix(upper, variablePrefix) && (!wasRead || !slices.Contains(variables, upper)) {
			errs = append(errs, fmt.Errorf("unknown environment variable %q; the nearest is %q", name, findNearest(name, variables)))
		}
	}
	return errors.Join(errs...)
}
