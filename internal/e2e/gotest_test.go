package e2e

import (
	"image/png"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/lazysync/lazysync/internal/testkit"
)

const watLayerVariable, hudCaseVariable = "LAZYSYNC_LAYERS=wat", "LAZYSYNC_CASES=untouched-hud"

func runBenchmarks(t *testing.T, variables []string, flags ...string) commandResult {
	t.Helper()
	return runCommand(t, append(append(variables, testBinary, "-test.run=^$", "-test.bench=."), flags...)...)
}

func TestInvalidArmHasNoBenchmarkLine(t *testing.T) {
	for _, layer := range []string{"wat", "browser"} {
		t.Run(layer, func(t *testing.T) {
			if layer == "browser" {
				testkit.RequireBrowser(t)
			}
			o := runBenchmarks(t, []string{"LAZYSYNC_LAYERS=" + layer, hudCaseVariable, "LAZYSYNC_ARMS=eager,lazy", "LAZYSYNC_WASM=" + getFixturePath("no-read-barrier.wasm")}, "-test.count=2").
				assertExitCode(1).assertOutputContains("untouched-hud, arm lazy, layer "+layer+": INVALID").assertOutputCount(2, " ns/op").assertOutputCount(2, "1.000 x-eager")
			directory := regexp.MustCompile(`pictures: (.*)\{`).FindStringSubmatch(o.output)[1]
			for _, name := range []string{"want", "got", "diff"} {
				file := testkit.Must(os.Open(directory + name + ".png"))(t)
				if image := testkit.Must(png.Decode(file))(t); image.Bounds().Dx() != 640 || file.Close() != nil {
					t.Errorf("%s.png has the bounds %v; expected width 640", name, image.Bounds())
				}
			}
			testkit.RequireProgram(t, "sh")
			runCommand(t, "sh", "-c", regexp.MustCompile(`again: +(.*)`).FindStringSubmatch(o.output)[1]).assertExitCode(1).assertOutputCount(1, ": INVALID")
		})
	}
}

func TestChangedArtifactInvalidatesTestCache(t *testing.T) {
	t.Parallel()
	externalPath := testkit.WriteFile(t, "runtime.wasm", testkit.Must(os.ReadFile(referencePath))(t))
	workingDirectory := testkit.GetPath("cases")
	runGoTest := func() commandResult {
		c := newCommand(t, watLayerVariable, hudCaseVariable, "LAZYSYNC_WASM="+testkit.Must(filepath.Rel(workingDirectory, externalPath))(t), "go", "test", "-run", "Correctness", "..")
		c.Dir = workingDirectory
		return runToCompletion(t, c)
	}
	runGoTest().assertExitCode(0)
	if err := os.WriteFile(externalPath, testkit.Must(os.ReadFile(getFixturePath("no-read-barrier.wasm")))(t), 0o644); err != nil {
		t.Fatal(err)
	}
	runGoTest().assertExitCode(1).assertOutputContains("INVALID")
}

// This test depends on timing, so it does not run in parallel with the scripts.
func TestBenchtimeSetsFrameCount(t *testing.T) {
	const name = "BenchmarkUntouchedLocks/layer=wat/case=untouched-hud/arm=lazy"
	getFrameCount := func(benchtime string) string {
		output := runBenchmarks(t, nil, "-test.bench="+name, "-test.benchtime="+benchtime).output
		return regexp.MustCompile(`(?m)^` + name + `\S*\s+(\d+)\s`).FindStringSubmatch(output)[1]
	}
	if short, long := getFrameCount("1us"), getFrameCount("300ms"); short != "2" || long == "2" || len(long) > 7 {
		t.Errorf("the frame counts are %s for 1us and %s for 300ms; expected 2, and 3 to 9999999", short, long)
	}
}
