package report_test

import (
	"bytes"
	"flag"
	"fmt"
	"html"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/proto"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	htmlrenderer "github.com/yuin/goldmark/v2/renderer/html"

	"github.com/lazysync/lazysync/internal/chrome"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/plan"
	"github.com/lazysync/lazysync/internal/report"
	"github.com/lazysync/lazysync/internal/runner"
	"github.com/lazysync/lazysync/internal/testkit"
)

var (
	screenshotDirectory = flag.String("screenshots", "", "output directory for screenshots of the page")
	runDirectory        = flag.String("shown", "", "run directory to use for screenshots and benchmarks")
)

const markupText = "</pre></svg><script>x</script><img src=x> **b** [a](http://a.test) @user | ``` `x` &amp; # h"

// createRunWithMarkup returns a run with an INVALID arm, timed arms and verdicts, and with markupText in every user-defined name.
func createRunWithMarkup(t *testing.T) *evidence.Run {
	l := testkit.StartLayer(t, "wat", "-wasm", testkit.GetPath("testdata", "artifacts", "unguarded.wasm"), "-baseline", testkit.GetPath("guest", "reference.wasm"),
		"-width", "96", "-height", "64", "-frames", "4", "-budget", "1ms", "-out", filepath.Join(t.TempDir(), "run"), "-environment-note", markupText+"\n```\n"+markupText)
	r := testkit.Must(runner.Start(l.Setup, runner.Options{
		Measure: plan.MeasureOptions{Rounds: 7}, Lines: io.Discard, FormatReproduceCommand: func(f runner.Failure) string { return f.FormatCaseCommand("run") },
	}, l.Suite))(t)
	w := testkit.FindWorkload(t, l, "gdi-retained")
	w.Name, w.Family = markupText, markupText
	testkit.Must(r.Measure(runner.Task{Layer: l.Suite, Workload: w, Arms: []string{"lazy", "floor"}}))(t)
	testkit.Must(0, r.Finish(true))(t)
	run := testkit.Must(evidence.Open(l.Out))(t)
	run.Subjects[0].Name = markupText
	return run
}

func TestSummaryEscapesMarkup(t *testing.T) {
	var rendered bytes.Buffer
	summary := []byte(report.RenderSummary(createRunWithMarkup(t)))
	document := parser.New(parser.WithExtensions(extension.NewGFMParser())).Parse(summary)
	testkit.Must(0, htmlrenderer.New(htmlrenderer.WithExtensions(extension.NewGFMHTMLRenderer()), htmlrenderer.WithUnsafe()).Render(&rendered, summary, document))(t)
	for _, tag := range []string{"<script", "<img", "<strong", "<a ", "<table"} {
		if strings.Contains(rendered.String(), tag) {
			t.Errorf("the rendered summary contains the tag %s; expected escaped text:\n%s", tag, &rendered)
		}
	}
	if n := strings.Count(html.UnescapeString(rendered.String()), markupText); n < 5 {
		t.Errorf("the rendered summary contains markupText %d times; expected at least 5:\n%s", n, &rendered)
	}
}

func TestNoteAddsNoBenchmarkKey(t *testing.T) {
	run := createRunWithMarkup(t)
	run.Sessions[0].Note = "a\nkey: value\rBenchmarkX 1 1 ns/op"
	lines := string(testkit.Must(report.RenderViews(run))(t)["benchmarks.txt"])
	if !strings.Contains(lines, "# key: value\n# BenchmarkX") {
		t.Errorf("benchmarks.txt is %q; expected each line of the note to start with #", lines)
	}
}

func openPage(t *testing.T, c *chrome.Chrome, content []byte, width int, scheme string) *rod.Page {
	page := c.Rod.MustPage()
	testkit.Must(0, proto.EmulationSetScriptExecutionDisabled{Value: true}.Call(page))(t)
	testkit.Must(0, proto.EmulationSetEmulatedMedia{Features: []*proto.EmulationMediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}.Call(page))(t)
	page.MustSetViewport(width, 900, 1, false)
	waitForLoad := page.WaitNavigation(proto.PageLifecycleEventNameLoad)
	page.MustNavigate("file://" + filepath.ToSlash(testkit.WriteFile(t, "index.html", content)))
	waitForLoad()
	return page
}

func TestPageRendersWithoutJavaScriptAtNarrowWidth(t *testing.T) {
	testkit.RequireBrowser(t)
	c := testkit.Must(chrome.Launch("", false))(t)
	defer func() { testkit.Must(0, c.Close())(t) }()
	if title := openPage(t, c, []byte("<title>off</title><script>document.title='on'</script>"), 400, "light").MustInfo().Title; title != "off" {
		t.Fatalf("the title is %q; expected \"off\", with JavaScript disabled", title)
	}
	content := testkit.Must(report.RenderPage(createRunWithMarkup(t)))(t)
	chartColors := map[string]bool{}
	for width, scheme := range map[int]string{360: "dark", 1280: "light"} {
		page := openPage(t, c, content, width, scheme)
		// The DevTools protocol can evaluate expressions while the page's JavaScript is disabled.
		for expression, expected := range map[string]any{
			"document.documentElement.scrollWidth <= innerWidth":                         true,
			"document.querySelectorAll('script, link[href^=http], [src=x]').length":      0,
			"performance.getEntriesByType('resource').length":                            0,
			"[...document.images].filter(i => i.naturalWidth && i.offsetWidth).length":   3,
			"[...document.querySelectorAll('h2')].map(h => h.parentNode.id).join()":      "verdicts,attention,statuses,times-0,metadata",
			"document.querySelector('h3').textContent":                                   markupText,
			"document.querySelector('#note').textContent.trim()":                         markupText + "\n```\n" + markupText,
			"document.querySelector('.grid .INVALID').textContent.trim()":                "INVALID",
			"document.querySelectorAll('svg path[d*=A]').length":                         4 * 7, // a dot for each round of each arm that passed
			"[...document.querySelectorAll('svg text')].some(t => t.textContent == '0')": true,
		} {
			if actual := page.MustEval("() => " + expression).Str(); actual != fmt.Sprint(expected) {
				t.Errorf("at width %d, %s is %q; expected %v", width, expression, actual, expected)
			}
		}
		chartColors[page.MustEval("() => getComputedStyle(document.querySelector('svg text')).fill").Str()] = true
		if *screenshotDirectory != "" {
			page = openPage(t, c, testkit.Must(report.RenderPage(testkit.Must(evidence.Open(*runDirectory))(t)))(t), width, scheme)
			testkit.Must(0, os.WriteFile(filepath.Join(*screenshotDirectory, fmt.Sprint(width, ".png")), page.MustScreenshotFullPage(), 0o644))(t)
		}
	}
	if len(chartColors) != 2 {
		t.Errorf("the chart colours are %v; expected a different colour in each scheme", chartColors)
	}
}
