//go:build unix

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lazysync/lazysync/internal/testkit"
	"github.com/lazysync/lazysync/internal/watchdog"
)

// firefoxPreferences disable network access. Any other request, except to loopback, goes to a nonexistent proxy.
var firefoxPreferences = map[string]any{
	"network.proxy.type": 1, "network.proxy.socks": "/nonexistent", "network.proxy.socks_remote_dns": true, "network.proxy.failover_direct": false,
	"network.dns.disabled": true, "network.trr.mode": 5, "network.captive-portal-service.enabled": false, "network.connectivity-service.enabled": false,
	"app.update.enabled": false, "app.normandy.enabled": false, "extensions.update.enabled": false, "media.gmp-manager.updateEnabled": false,
	"browser.safebrowsing.malware.enabled": false, "browser.safebrowsing.phishing.enabled": false, "browser.region.network.url": "",
	"datareporting.policy.dataSubmissionEnabled": false, "toolkit.telemetry.enabled": false, "dom.push.connection.enabled": false,
	"browser.newtabpage.enabled": false, "browser.aboutwelcome.enabled": false, "browser.shell.checkDefaultBrowser": false,
	"browser.startup.homepage_override.mstone": "ignore", "termsofuse.bypassNotification": true, "webgl.force-enabled": true,
}

// runInFirefox runs a command with browser=manual, and opens the printed URL in Firefox.
func runInFirefox(t *testing.T, preferences string, arguments ...string) commandResult {
	testkit.RequireProgram(t, "firefox-esr")
	testkit.RequireProgram(t, "xvfb-run")
	home := testkit.Must(os.MkdirTemp("", "firefox-"))(t)
	testkit.Must(0, watchdog.RegisterCleanup(home))(t)
	defer func() { testkit.Must(0, watchdog.Reap(home))(t) }()
	for name, value := range firefoxPreferences {
		preferences += fmt.Sprintf("user_pref(%q, %#v);\n", name, value)
	}
	testkit.Must(0, os.WriteFile(filepath.Join(home, "user.js"), []byte(preferences), 0o644))(t)
	c := newCommand(t, append([]string{"LAZYSYNC_BROWSER=manual", "LAZYSYNC_LAYERS=browser"}, arguments...)...)
	return runWithLineCallback(t, c, "# http://", func(line string) {
		firefox := exec.Command("xvfb-run", "-a", "firefox-esr", "--no-remote", "--profile", home, strings.TrimPrefix(line, "# "))
		firefox.Env = append(os.Environ(), "HOME="+home, "TMPDIR="+home+"/")
		testkit.Must(0, firefox.Start())(t)
		go func() {
			_ = firefox.Wait()
			_ = c.Process.Signal(os.Interrupt) // otherwise the command blocks after Firefox has exited
		}()
	})
}

// The masked policy uses every GPU command that the others do.
func TestAllCasesPassInFirefox(t *testing.T) {
	t.Parallel()
	out := newTemporaryPath(t)
	runInFirefox(t, "", "LAZYSYNC_OUT="+out, "LAZYSYNC_ARMS=masked", "LAZYSYNC_WIDTH=200", "LAZYSYNC_HEIGHT=150", testBinary, "-test.run=Correctness").assertExitCode(0)
	commandResult{t, readText(t, out, "README.md"), 0}.assertOutputContains("lazysync: Passed", "Firefox/").assertOutputCount(0, "UNSUPPORTED")
	if actual, expected := len(openRun(t, out).Results()), strings.Count(runLazysync(t, "list", "--variants").output, "\n"); actual != expected {
		t.Errorf("%d variants ran; expected %d", actual, expected)
	}
}

func TestFirefoxTimesACase(t *testing.T) {
	runInFirefox(t, "", commandBinary, "run", "--cases", "untouched-hud,thread-read-write", "--rounds", "1").assertExitCode(0).assertOutputContains("8 arms passed")
}

func TestFirefoxWithoutWebGL2ReportsError(t *testing.T) {
	runInFirefox(t, `user_pref("webgl.disabled", true);`, commandBinary, "run", "--cases", "heap-loop").assertExitCode(2).assertOutputContains("this browser lacks WebGL2 in a Worker")
}
