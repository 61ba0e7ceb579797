// Package e2e tests the product through the commands that users type.
package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/lazysync/lazysync/internal/testkit"
)

var testBinary, commandBinary string

func TestMain(m *testing.M) {
	directory, err := os.MkdirTemp("", "e2e-")
	if err != nil {
		panic(err)
	}
	testBinary, commandBinary = filepath.Join(directory, "lazysync.test"), filepath.Join(directory, "lazysync")
	m.Run()
	_ = os.RemoveAll(directory)
}

// buildBinariesOnce builds on first use, so that go test -run Correctness ./... skips the build.
var buildBinariesOnce = sync.OnceFunc(func() {
	for _, arguments := range [][]string{{"test", "-c", "-o", testBinary, "."}, {"build", "-o", commandBinary, "./cmd/lazysync"}} {
		build := exec.Command("go", arguments...)
		build.Dir = testkit.GetPath()
		if output, err := build.CombinedOutput(); err != nil {
			panic(fmt.Sprint(err, string(output)))
		}
	}
})

func getFixturePath(name string) string { return testkit.GetPath("testdata", "artifacts", name) }

var referencePath = testkit.GetPath("guest", "reference.wasm")

// createEnvironment returns this process's environment without LAZYSYNC_ variables, and with a new TMPDIR.
func createEnvironment(t testing.TB) []string {
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "LAZYSYNC_") })
	// The path of t.TempDir can be too long for Chrome's sockets.
	directory := testkit.Must(os.MkdirTemp("", "t"))(t)
	t.Cleanup(func() { _ = os.RemoveAll(directory) })
	return append(inherited, "GOFLAGS=-buildvcs=false", "TMPDIR="+directory)
}

// newCommand returns a command that runs in the project root. arguments may start with NAME=VALUE variables.
func newCommand(t testing.TB, arguments ...string) *exec.Cmd {
	buildBinariesOnce()
	programIndex := slices.IndexFunc(arguments, func(argument string) bool { return !strings.Contains(argument, "=") })
	c := exec.Command(arguments[programIndex], arguments[programIndex+1:]...)
	c.Dir = testkit.GetPath()
	c.Env = append(createEnvironment(t), arguments[:programIndex]...)
	return c
}

type commandResult struct {
	t      *testing.T
	output string
	code   int
}

func runToCompletion(t *testing.T, c *exec.Cmd) commandResult {
	t.Helper()
	output, err := c.CombinedOutput()
	if exit := (*exec.ExitError)(nil); err != nil && !errors.As(err, &exit) {
		t.Fatal(err)
	}
	return commandResult{t, string(output), c.ProcessState.ExitCode()}
}

// runWithLineCallback starts c, and calls callback with the first output line that contains
// substring. It returns when every process has closed the output pipe.
func runWithLineCallback(t *testing.T, c *exec.Cmd, substring string, callback func(line string)) commandResult {
	pipe := testkit.Must(c.StdoutPipe())(t)
	c.Stderr = c.Stdout
	testkit.Must(0, c.Start())(t)
	var output strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(pipe, &output)); lines.Scan(); {
		if callback != nil && strings.Contains(lines.Text(), substring) {
			callback(lines.Text())
			callback = nil
		}
	}
	_ = c.Wait()
	return commandResult{t, output.String(), c.ProcessState.ExitCode()}
}

func runCommand(t *testing.T, arguments ...string) commandResult {
	t.Helper()
	return runToCompletion(t, newCommand(t, arguments...))
}

func runLazysync(t *testing.T, arguments ...string) commandResult {
	t.Helper()
	return runCommand(t, append([]string{watLayerVariable, commandBinary}, arguments...)...)
}

func (r commandResult) assertExitCode(code int) commandResult {
	r.t.Helper()
	if r.code != code {
		r.t.Fatalf("the exit code is %d; expected %d:\n%s", r.code, code, r.output)
	}
	return r
}

func (r commandResult) assertOutputContains(substrings ...string) commandResult {
	r.t.Helper()
	for _, substring := range substrings {
		if !strings.Contains(r.output, substring) {
			r.t.Fatalf("the output does not contain %q:\n%s", substring, r.output)
		}
	}
	return r
}

func (r commandResult) assertOutputCount(expectedCount int, substring string) commandResult {
	r.t.Helper()
	if actual := strings.Count(r.output, substring); actual != expectedCount {
		r.t.Fatalf("the output has %q %d times; expected %d:\n%s", substring, actual, expectedCount, r.output)
	}
	return r
}
