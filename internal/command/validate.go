package command

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

func (t *Test) validate() error {
	switch {
	case strings.TrimSpace(t.Name) == "":
		return errors.New(`required key "name" is missing or blank`)
	case t.Runs < 1 || t.Runs > maxRuns || t.Warmup < 0 || t.Warmup > maxRuns:
		return fmt.Errorf("runs must be from 1 to %[1]d and warmup from 0 to %[1]d, got %d and %d", maxRuns, t.Runs, t.Warmup)
	case t.IgnoreOutput && t.CompareMembers != nil:
		return errors.New("compare_members has no effect with ignore_output; remove one")
	case len(t.timedSteps()) == 0:
		return errors.New("the test has no command and no steps")
	case !slices.ContainsFunc(t.allSteps(), Step.usesProgram):
		return errors.New("no command or step contains {bin}, so the test never runs the program")
	}
	isPageOpen := false
	for _, step := range t.allSteps() {
		isPageOpen = isPageOpen || step.Open != ""
		if err := step.validate(isPageOpen); err != nil {
			return err
		}
	}
	for _, c := range t.Expect {
		if err := c.validate(isPageOpen); err != nil {
			return err
		}
	}
	return nil
}

func isExactlyOne(conditions ...bool) bool {
	return len(slices.DeleteFunc(conditions, func(isTrue bool) bool { return !isTrue })) == 1
}

var errNoPage = errors.New("reload, title and text require an earlier open step")

func (s Step) validate(isPageOpen bool) error {
	arguments := slices.Concat(s.Run, s.Start)
	switch {
	case !isExactlyOne(len(s.Run) > 0, len(s.Start) > 0, s.Serve != "", s.Write != "", s.Open != "", s.Reload, s.Wait != nil):
		return errors.New("a step must have exactly one of run, start, serve, write, open, reload and wait")
	case s.Port != "" && s.Serve == "" || s.Text != "" && s.Write == "":
		return errors.New("port is valid only with serve, and text only with write")
	case s.Write != "" && !filepath.IsLocal(s.Write):
		return fmt.Errorf("write path %q is outside {dir}", s.Write)
	case s.Reload && !isPageOpen:
		return errNoPage
	case s.Wait != nil:
		return s.Wait.validate(isPageOpen)
	case arguments != nil && filepath.Base(arguments[0]) == arguments[0] && !placeholder.MatchString(arguments[0]):
		_, err := exec.LookPath(arguments[0])
		return err
	}
	return validatePort(s.Port)
}

func (c *Condition) validate(isPageOpen bool) error {
	switch {
	case !isExactlyOne(c.Text != nil, c.Title != nil, c.Port != "") || c.File != "" && c.Text == nil:
		return errors.New("a condition must have file and text, or else exactly one of title, text and port")
	case c.File == "" && c.Port == "" && !isPageOpen:
		return errNoPage
	}
	return validatePort(c.Port)
}

func validatePort(port string) error {
	if port != portPlaceholder.FindString(port) {
		return fmt.Errorf("port must be {port} or {port:NAME}, got %q", port)
	}
	return nil
}
