//go:build unix

package command_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/lazysync/lazysync/internal/command"
	"github.com/lazysync/lazysync/internal/digest"
	"github.com/lazysync/lazysync/internal/testkit"
)

// A fixture runs the first test of a catalog, with a shell script as the program.
type fixture struct {
	t      *testing.T
	runner *command.Runner
	command.Request
}

// newFixture returns a fixture for a test that has the given JSON members and a name.
func newFixture(t *testing.T, members, script string) *fixture {
	return openFixture(t, testkit.Must(loadCatalog(t, `{"tests": [{"name": "one", `+members+`}]}`))(t), script)
}

func openFixture(t *testing.T, catalog *command.Catalog, script string) *fixture {
	content := "#!/bin/sh\n" + script + "\n"
	path := testkit.WriteFile(t, "program", content)
	testkit.Must(0, os.Chmod(path, 0o755))(t)
	runner := testkit.Must(catalog.Open(catalog.Tests, "", false))(t)
	t.Cleanup(func() { testkit.Must(0, runner.Close())(t) })
	return &fixture{t, runner, command.Request{Test: catalog.Tests[0], Program: path, ProgramSHA256: digest.Hash([]byte(content)), Timeout: time.Hour}}
}

func (f *fixture) execute() (command.Result, error) { return f.runner.Execute(f.Request) }

func (f *fixture) assertPasses() command.Result {
	f.t.Helper()
	result := testkit.Must(f.execute())(f.t)
	if result.Failure != nil {
		f.t.Fatalf("execution failed: %q", result.Failure)
	}
	return result
}

func (f *fixture) assertOutput(expected string) {
	f.t.Helper()
	if actual := string(f.assertPasses().Output); actual != expected {
		f.t.Errorf("output is %q, expected %q", actual, expected)
	}
}

func (f *fixture) assertInvalid(phrases ...string) {
	f.t.Helper()
	result := testkit.Must(f.execute())(f.t)
	for _, phrase := range phrases {
		if !strings.Contains(strings.Join(result.Failure, "\n"), phrase) || result.Wall != 0 {
			f.t.Errorf("failure is %q with wall time %v, expected %q and no time", result.Failure, result.Wall, phrase)
		}
	}
}

func (f *fixture) assertRunError(expected string) {
	f.t.Helper()
	_, err := f.execute()
	assertErrorContains(f.t, err, expected)
}
