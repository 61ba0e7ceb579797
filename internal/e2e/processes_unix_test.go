//go:build unix

package e2e

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/lazysync/lazysync/internal/chrome"
	"github.com/lazysync/lazysync/internal/testkit"
)

func getTemporaryDirectory(c *exec.Cmd) string {
	for _, variable := range slices.Backward(c.Env) {
		if directory, ok := strings.CutPrefix(variable, "TMPDIR="); ok {
			return directory
		}
	}
	return ""
}

func findBrowserProcesses(t *testing.T, c *exec.Cmd) []*process.Process {
	return slices.DeleteFunc(testkit.Must(process.Processes())(t), func(p *process.Process) bool {
		line, _ := p.Cmdline()
		return !strings.Contains(line, getTemporaryDirectory(c)+"/")
	})
}

// interruptWithBrowser calls runWithLineCallback, and asserts that c has started a browser before callback runs.
func interruptWithBrowser(t *testing.T, c *exec.Cmd, substring string, callback func()) commandResult {
	c.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return runWithLineCallback(t, c, substring, func(string) {
		if len(findBrowserProcesses(t, c)) == 0 {
			t.Error("found no browser process; expected at least one")
		}
		callback()
	})
}

func TestBrowserIsKilledWhenRunEnds(t *testing.T) {
	testkit.RequireBrowser(t)
	for signal, code := range map[syscall.Signal]int{0: 0, syscall.SIGINT: 130, syscall.SIGKILL: -1} {
		c := newCommand(t, "LAZYSYNC_LAYERS=browser", "LAZYSYNC_CASES=UntouchedLocks", testBinary, "-test.run=^$", "-test.bench=.")
		interruptWithBrowser(t, c, "gl: ", func() { _ = syscall.Kill(-c.Process.Pid, signal) }).assertExitCode(code)
		if processes, files := findBrowserProcesses(t, c), testkit.Must(os.ReadDir(getTemporaryDirectory(c)))(t); len(processes)+len(files) > 0 {
			t.Errorf("after signal %d processes %v and files %v remain, expected none", signal, processes, files)
		}
	}
}

func TestBrowserCrashFailsOneCase(t *testing.T) {
	testkit.RequireBrowser(t)
	for expectedError, marker := range map[string]string{"the browser died": "--type=renderer", "WebGL": "--type=gpu-process"} {
		c := newCommand(t, commandBinary, "run", "--lines", "--layers", "browser", "--cases", "UntouchedLocks", "--rounds", "3")
		interruptWithBrowser(t, c, "# untouched-hud, arm exclusive", func() {
			for _, p := range findBrowserProcesses(t, c) {
				if line, _ := p.Cmdline(); strings.Contains(line, marker) {
					_ = p.Kill()
				}
			}
		}).assertExitCode(2).assertOutputContains(expectedError, "case=untouched-hud/", "case=heap-loop/", "some cases could not be run").assertOutputCount(0, "INVALID")
	}
}

func TestSoftwareGLCanBeRejected(t *testing.T) {
	testkit.RequireBrowser(t)
	wrapperPath := testkit.WriteFile(t, "chrome", "#!/bin/sh\nexec '"+testkit.Must(chrome.Find(""))(t)+"' --use-angle=swiftshader \"$@\"\n")
	if err := os.Chmod(wrapperPath, 0o755); err != nil {
		t.Fatal(err)
	}
	for _, setting := range []string{"LAZYSYNC_ALLOW_SOFTWARE_GL=false", "LAZYSYNC_PROTOCOL=full"} {
		runCommand(t, "CHROME="+wrapperPath, "LAZYSYNC_LAYERS=browser", setting, testBinary).assertExitCode(2).assertOutputCount(1, "WebGL runs in software")
	}
}

func TestInfiniteLoopInTimedCodeReportsCase(t *testing.T) {
	loopingWasm := testkit.WriteFile(t, "spinning.wasm", testkit.BuildPatchedReference(t, `
@@ gdi.wat
-  (param $color i32) (param $step i32) (result i32)
+  (param $color i32) (param $step i32) (result i32)
+  (global.set $calls (i32.add (global.get $calls) (@policy_is POLICY_LAZY)))
+  (loop $forever (br_if $forever (i32.gt_u (global.get $calls) (i32.const 5))))
@@ gdi.wat
-(@record DC
+(global $calls (mut i32) (i32.const 0))
+(@record DC`))
	flags := []string{"run", "--lines", "--require-correct", "--wasm", loopingWasm, "--cases", "heap-loop,gdi-normal,gdi-text", "--timeout", "1s", "--rounds", "1", "--layers"}
	runCommand(t, append(append([]string{commandBinary}, flags...), "wat")...).assertExitCode(1).assertOutputContains("case=heap-loop/", "gdi-normal, arm lazy, layer wat: INVALID", "hung: no progress for 1s")
	testkit.RequireBrowser(t)
	runCommand(t, append(append([]string{commandBinary}, flags...), "browser")...).assertExitCode(1).assertOutputContains("gdi-normal, arm lazy, layer browser: INVALID", "hung", "case=gdi-text/")
}
