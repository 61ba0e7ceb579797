// Package chrome finds, launches and identifies Chrome, with network access restricted to loopback.
package chrome

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/proto"

	"github.com/lazysync/lazysync/internal/watchdog"
)

// ErrNotInstalled means that no browser was named, and none was found.
var ErrNotInstalled = errors.New("no Chrome or Chromium is installed; install one, or set LAZYSYNC_BROWSER to its path")

// Find returns the executable for a value of the browser setting. Only the value "download" downloads a browser.
func Find(browser string) (string, error) {
	switch browser {
	case "":
		if path, found := launcher.LookPath(); found {
			return path, nil
		}
		return "", ErrNotInstalled
	case "download":
		return launcher.NewBrowser().Get()
	}
	return exec.LookPath(browser)
}

// A Chrome is a running browser, with a temporary directory for all its files.
type Chrome struct {
	Rod     *rod.Browser
	Version string
	// Devices describes the GPU, as reported by the browser process.
	Devices string

	directory string
}

// chooseParentDirectory returns a directory short enough for Chrome's socket path, which is limited to about 104
// bytes.
func chooseParentDirectory() string {
	const maxBytes = 30
	if runtime.GOOS != "windows" && len(os.TempDir()) > maxBytes {
		return "/tmp"
	}
	return os.TempDir()
}

// launchTimeout allows for a cold start. Tests override the value.
var launchTimeout = time.Minute

// Launch starts the browser that [Find] finds.
func Launch(browser string, headful bool) (*Chrome, error) {
	path, err := Find(browser)
	if err != nil {
		return nil, err
	}
	c := &Chrome{}
	if c.directory, err = os.MkdirTemp(chooseParentDirectory(), "lazysync-"); err != nil {
		return nil, err
	}
	if err = watchdog.RegisterCleanup(c.directory); err == nil {
		err = c.start(path, headful)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start %s: %w", path, err), c.Close())
	}
	return c, nil
}

func (c *Chrome) start(path string, headful bool) error {
	ctx, cancel := context.WithTimeout(context.Background(), launchTimeout)
	defer cancel()
	controlURL, err := launcher.New().Context(ctx).Bin(path).Headless(!headful).UserDataDir(c.directory).
		Leakless(false). // the watchdog kills the browser, without extracting a helper executable
		NoSandbox(os.Geteuid() == 0).
		Env(append(os.Environ(), "TMPDIR="+c.directory, "XDG_CONFIG_HOME="+c.directory, "XDG_CACHE_HOME="+c.directory)...).
		Delete("disable-dev-shm-usage").
		Set("enable-gpu").Set("enable-unsafe-swiftshader").
		Set("js-flags", "--expose-gc").
		Append("disable-features", "PreloadTopChromeWebUI", "WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "InitialWebUI"). // these use CPU during the first case
		Set("disable-component-update").Set("disable-quic").Set("no-proxy-server").
		Set("host-resolver-rules", "MAP * ~NOTFOUND", "EXCLUDE 127.0.0.1", "EXCLUDE localhost").
		Launch()
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the browser opened no DevTools port within %v; for a browser other than Chrome, set browser to manual", launchTimeout)
	}
	if err != nil {
		return err
	}
	c.Rod = rod.New().ControlURL(controlURL).NoDefaultDevice()
	if err := c.Rod.Connect(); err != nil {
		return err
	}
	version, err := c.Rod.Version()
	if err != nil {
		return err
	}
	c.Version = fmt.Sprintf("%s, V8 %s", version.Product, version.JsVersion)
	info, err := proto.SystemInfoGetInfo{}.Call(c.Rod)
	if err != nil {
		return err
	}
	var devices []string
	for _, device := range info.Gpu.Devices[:min(1, len(info.Gpu.Devices))] { // the first is the one in use
		devices = append(devices, device.VendorString, device.DeviceString, device.DriverVendor)
	}
	c.Devices = strings.Join(append(devices, info.Gpu.AuxAttributes["glRenderer"].Str()), " ")
	return nil
}

// Close kills the browser, and removes its profile.
func (c *Chrome) Close() error { return watchdog.Reap(c.directory) }
