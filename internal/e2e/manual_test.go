package e2e

import (
	"cmp"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/lazysync/lazysync/internal/chrome"
	"github.com/lazysync/lazysync/internal/testkit"
)

func runWithManualBrowser(t *testing.T, openPage func(url string, stop func())) commandResult {
	c := newCommand(t, commandBinary, "run", "--browser", "manual", "--layers", "browser", "--cases", "heap-loop", "--rounds", "1")
	return runWithLineCallback(t, c, "# http://127.0.0.1:", func(line string) { openPage(strings.TrimPrefix(line, "# "), func() { _ = c.Process.Kill() }) })
}

func TestPageRequiresSingleUseToken(t *testing.T) {
	assertStatus := func(status int, method, url string, header ...string) string {
		t.Helper()
		request := testkit.Must(http.NewRequest(method, url, nil))(t)
		if header != nil {
			request.Header.Set(header[0], header[1])
			request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
		}
		response := testkit.Must(http.DefaultClient.Do(request))(t)
		defer func() { _ = response.Body.Close() }()
		if response.StatusCode != status {
			t.Errorf("%s %s with %q: %s; expected %d", method, url, header, response.Status, status)
		}
		return string(testkit.Must(io.ReadAll(response.Body))(t))
	}
	crossOriginHeaders := [][]string{{"Origin", "http://other.test"}, {"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Host", "other.test"}}
	runWithManualBrowser(t, func(url string, stop func()) {
		defer stop()
		root := url[:strings.LastIndex(url, "/")]
		for _, path := range []string{"/", "/page.js", "/exchange", "/WRONG"} {
			assertStatus(http.StatusForbidden, "GET", root+path)
			assertStatus(http.StatusForbidden, "POST", root+path)
		}
		for _, header := range append(crossOriginHeaders, []string{"Sec-Purpose", "prefetch"}) {
			assertStatus(http.StatusForbidden, "GET", url, header...)
		}
		sessionURL := root + regexp.MustCompile(`<base href="(.*)"`).FindStringSubmatch(assertStatus(http.StatusOK, "GET", url))[1]
		assertStatus(http.StatusForbidden, "GET", url)
		assertStatus(http.StatusForbidden, "GET", url+"/page.js")
		assertStatus(http.StatusOK, "GET", sessionURL+"page.js")
		for _, header := range crossOriginHeaders {
			assertStatus(http.StatusForbidden, "GET", sessionURL+"page.js", header...)
			assertStatus(http.StatusForbidden, "POST", sessionURL+"exchange", header...)
		}
	}).assertOutputContains("waiting for a browser")
}

func TestPageAndTerminalReportStatus(t *testing.T) {
	testkit.RequireBrowser(t)
	c := testkit.Must(chrome.Launch("", false))(t)
	defer func() { testkit.Must(0, c.Close())(t) }()
	const noWebGL2 = `Worker = class extends Worker { constructor(url, options) {
		super(URL.createObjectURL(new Blob(["delete self.OffscreenCanvas; import {} from '" + new URL(url, document.baseURI) + "'"], {type: "text/javascript"})), options) } }`
	for _, browser := range []struct {
		script, terminal, page string
		code                   int
	}{
		{"", "4 arms passed", "heap-loop, layer browser", 0},
		{"Object.defineProperty(globalThis, 'crossOriginIsolated', {value: false})", "lacks cross-origin isolation\n", "lacks cross-origin isolation", 2},
		{"delete globalThis.SharedArrayBuffer", "lacks shared memory\n", "lacks shared memory", 2},
		{noWebGL2, "lacks WebGL2 in a Worker\n", "lacks WebGL2 in a Worker", 2},
	} {
		page := c.Rod.MustPage()
		page.MustEvalOnNewDocument(browser.script)
		runWithManualBrowser(t, func(url string, _ func()) { page.MustNavigate(url) }).assertExitCode(browser.code).assertOutputContains(browser.terminal)
		page.MustElementR("#progress", "lazysync has ended")
		commandResult{t, page.MustElement("#status").MustText(), 0}.assertOutputContains(browser.page)
	}
}
