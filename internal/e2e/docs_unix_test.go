//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lazysync/lazysync/internal/chrome"
	"github.com/lazysync/lazysync/internal/testkit"
)

// copyProject copies the project's source files to a temporary directory, and returns its path.
func copyProject(t *testing.T) string {
	directory := t.TempDir()
	for _, entry := range testkit.Must(os.ReadDir(testkit.GetPath()))(t) {
		if !slices.Contains([]string{".git", "node_modules", "runs", "lazysync-baseline"}, entry.Name()) {
			runCommand(t, "cp", "-R", entry.Name(), directory).assertExitCode(0)
		}
	}
	return directory
}

// Documented commands run unchanged, except for these replacements and variables, which shorten them.
var (
	commandShortener = strings.NewReplacer("--budget 1m", "--budget 1s", "--repeat 100", "--repeat 1", "--repeat 20", "--repeat 1", "--depth 2", "--depth 1", "-rounds 100", "-rounds 6 -bench Targets/wat/copy-64KB",
		"go test ./...", "go test -run Correctness .", // ./... would run this test recursively
		"Correctness ./...", "Correctness .")
	caseFilterVariables = []string{watLayerVariable, "LAZYSYNC_FILTER=heap-loop|untouched-hud|x87-heap/bytes=8/path=direct", "LAZYSYNC_FRAMES=2"}
)

// shellPreamble accepts exit code 3, because a gate is undecided with a time budget of 1 ms.
const shellPreamble = `set -ex
export LAZYSYNC_BUDGET=1ms GOBIN=$PWD/bin PATH=$PWD/bin:$PATH
lazysync() { command lazysync "$@" || [ $? = 3 ]; }
`

// createUserDirectory returns a copy of the project, with the input files that the docs refer to.
func createUserDirectory(t *testing.T) string {
	directory := copyProject(t)
	runCommand(t, "sh", "-ec", `cd "$0"; mkdir bin my-artifact; cp "$1" bin
		for name in before after runtime my-artifact/runtime; do cp guest/reference.wasm $name.wasm; done`, directory, commandBinary).assertExitCode(0)
	return directory
}

func runDocumentedCommands(t *testing.T, directory, lines string) {
	var variables []string
	if !strings.Contains(lines, "tests.json") {
		variables = caseFilterVariables
	}
	if strings.Contains(lines, "tests.json") || strings.Contains(lines, "browser") {
		testkit.RequireBrowser(t)
	}
	if strings.Contains(lines, "wine-assembly.wasm") { // the test emulator has the same exports
		runCommand(t, "cp", testkit.BuildEmulator(t), filepath.Join(directory, "wine-assembly.wasm")).assertExitCode(0)
	}
	if strings.HasPrefix(lines, "clang") {
		testkit.RequireProgram(t, "wasm-ld")
		directory = t.TempDir()
		runCommand(t, "cp", "testdata/foreign/runtime.c", directory).assertExitCode(0)
	}
	c := newCommand(t, slices.Concat(variables, []string{"sh", "-c", shellPreamble + commandShortener.Replace(lines)})...)
	c.Dir = directory
	runWithLineCallback(t, c, "# http://127.0.0.1:", func(line string) {
		browser := testkit.Must(chrome.Launch("", false))(t)
		t.Cleanup(func() { testkit.Must(0, browser.Close())(t) })
		browser.Rod.MustPage(strings.TrimPrefix(line, "# "))
	}).assertExitCode(0)
}

func listDocPages(t *testing.T) []string {
	return append(testkit.Must(filepath.Glob(testkit.GetPath("docs", "*.md")))(t), testkit.GetPath("README.md"))
}

func forEachDocMatch(t *testing.T, pattern string, visit func(page, text string)) {
	matchCount := 0
	for _, page := range listDocPages(t) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(readText(t, page), -1) {
			matchCount++
			visit(page, match[1])
		}
	}
	if matchCount == 0 {
		t.Errorf("no page matches %s; expected at least one match", pattern)
	}
}

func TestDocumentedCommandsRun(t *testing.T) {
	t.Parallel()
	directory := createUserDirectory(t)
	forEachDocMatch(t, "(?s)```sh\n(.*?)```", func(page, lines string) {
		t.Run(filepath.Base(page), func(t *testing.T) { runDocumentedCommands(t, directory, lines) })
	})
}

func TestHelpExamplesRun(t *testing.T) {
	t.Parallel()
	directory := createUserDirectory(t)
	names := []string{"run", "promote"} // other examples read the output of these commands
	for _, match := range regexp.MustCompile(`(?m)^  ([a-z]+)  `).FindAllStringSubmatch(runLazysync(t, "--help").output, -1) {
		if !slices.Contains(names, match[1]) && match[1] != "help" {
			names = append(names, match[1])
		}
	}
	for _, name := range append(names, "--help") {
		examples := regexp.MustCompile(`(?s)Examples:\n(.*?)\n\n\S`).FindStringSubmatch(runLazysync(t, name, "--help").assertOutputContains("Examples:").output)[1]
		for line := range strings.Lines(examples) {
			t.Run(name, func(t *testing.T) { runDocumentedCommands(t, directory, line) })
		}
	}
}

// The documented go test commands take minutes, so this test only runs them with -list.
func TestDocumentedTestPatternsMatch(t *testing.T) {
	t.Parallel()
	forEachDocMatch(t, "`(go test [^`]*\\./[a-z][^`]*)`", func(_, line string) {
		listing := regexp.MustCompile(`(-run '\^\$' -bench|-run) `).ReplaceAllString(line, "-list ")
		if o := runCommand(t, "sh", "-c", listing).assertExitCode(0); !regexp.MustCompile(`(?m)^(Test|Benchmark)`).MatchString(o.output) {
			t.Errorf("%s matches no test or benchmark; expected at least one", line)
		}
	})
}

func TestDocLinksResolve(t *testing.T) {
	forEachDocMatch(t, `\]\(([^):]+)\)`, func(page, link string) {
		path, anchor, _ := strings.Cut(link, "#")
		if path != "" {
			page = filepath.Join(filepath.Dir(page), path)
		}
		if _, err := os.Stat(page); err != nil {
			t.Error(err)
		} else if anchor != "" && !strings.Contains(strings.NewReplacer(" ", "-", ",", "", ".", "").Replace(strings.ToLower(readText(t, page))), "#-"+anchor+"\n") {
			t.Errorf("%s has no heading for %s", page, link)
		}
	})
}

func TestInstalledCommandRunsWithoutSourceTree(t *testing.T) {
	t.Parallel()
	testkit.RequireProgram(t, "git")
	installDirectory := t.TempDir()
	runCommand(t, "GOBIN="+installDirectory, "sh", "-ec", `cd "$0"; git init -q; git add -A; git -c user.name=test -c user.email=test@example.invalid commit -qm test
		git tag v0.0.1; git clone -q "file://$0" $TMPDIR/clone; cd $TMPDIR/clone; go install -buildvcs=true ./cmd/lazysync; rm -rf $TMPDIR/clone "$0"`, copyProject(t)).assertExitCode(0)
	c := newCommand(t, "sh", "-ec", `mv lazysync moved; ./moved --version; ./moved run --cases untouched-hud --frames 2 --out run`)
	c.Dir = installDirectory
	runToCompletion(t, c).assertExitCode(0).assertOutputContains("version v0.0.1", "arms passed")
}
