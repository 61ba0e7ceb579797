// Package browser is the browser layer: a Worker for each guest thread and a WebGL2 Worker, on a
// cross-origin isolated loopback page in a Chrome that rod launches, or in any browser that the user opens.
//
// The page only runs slots and returns raw bytes. Case logic and result checks are in Go.
package browser

import (
	"errors"
	"fmt"
	"image"
	"regexp"
	"sync"
	"time"

	"github.com/go-rod/rod/lib/proto"

	"github.com/lazysync/lazysync/internal/chrome"
	"github.com/lazysync/lazysync/internal/host"
	"github.com/lazysync/lazysync/oracle"
)

// Options configure the browser.
type Options struct {
	// Browser is an executable, "download", [Manual], or empty for the installed browser.
	Browser         string
	Headful         bool
	AllowSoftwareGL bool
}

// Host runs jobs sequentially in one browser. After an error, the next job restarts the browser, except in [Manual]
// mode.
type Host struct {
	mutex    sync.Mutex
	options  Options
	identity host.Identity
	server   *server
	chrome   *chrome.Chrome
}

// startupTimeout allows for a cold start of Chrome, or for compiling a large artifact.
const startupTimeout = time.Minute

// Open starts the browser, and verifies that its renderer is pixel-exact.
func Open(options Options) (*Host, error) {
	h := &Host{options: options}
	var err error
	if h.identity, err = h.start(); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return h, nil
}

var softwareRenderer = regexp.MustCompile(`(?i)swiftshader|llvmpipe|softpipe|lavapipe|software|basic render`)

func (h *Host) start() (identity host.Identity, err error) {
	if h.server, err = newServer(); err != nil {
		return identity, err
	}
	timeout := manualOpenTimeout
	if h.options.Browser == Manual {
		printPageURL(h.server.url)
	} else {
		if h.chrome, err = chrome.Launch(h.options.Browser, h.options.Headful); err != nil {
			return identity, err
		}
		if _, err := (proto.TargetCreateTarget{URL: h.server.url}).Call(h.chrome.Rod); err != nil {
			return identity, err
		}
		timeout = startupTimeout
	}
	var page struct {
		Agent, Renderer string
		ReadsRGB565     bool
		Tick            time.Duration
	}
	if _, err := h.server.waitForReply(&page, timeout); err != nil {
		return identity, err
	}
	identity = host.Identity{Engine: page.Agent, GL: "hardware", Renderer: page.Renderer, Readback: "rgba", Tick: page.Tick}
	devices := ""
	if h.chrome != nil {
		identity.Engine, devices = h.chrome.Version, h.chrome.Devices
	}
	if page.ReadsRGB565 {
		identity.Readback = "rgb565"
	}
	// The page's renderer string can name hardware that is not in use, so the browser's device list is checked too.
	if softwareRenderer.MatchString(page.Renderer + devices) {
		identity.GL = "software"
		if !h.options.AllowSoftwareGL {
			return identity, fmt.Errorf("WebGL runs in software (%s), and allow-software-gl is off", page.Renderer)
		}
	}
	return identity, nil
}

// restart starts a new browser, and fails if its identity differs from h.identity.
func (h *Host) restart() error {
	identity, err := h.start()
	identity.Tick = h.identity.Tick // Tick is measured, and varies between starts
	if err == nil && identity != h.identity {
		return fmt.Errorf("the restarted browser is %s with %s GL (%s), expected the original %s with %s GL (%s)",
			identity.Engine, identity.GL, identity.Renderer, h.identity.Engine, h.identity.GL, h.identity.Renderer)
	}
	return err
}

// Identity implements the host interface.
func (h *Host) Identity() host.Identity { return h.identity }

// Close kills the browser and removes its profile.
func (h *Host) Close() (err error) {
	if h.chrome != nil {
		err = h.chrome.Close()
	}
	if h.server != nil {
		err = errors.Join(err, h.server.http.Close())
	}
	h.chrome, h.server = nil, nil
	return err
}

// sendRequest sends job to the page. A nil job makes the page verify its renderer.
func (h *Host) sendRequest(job *host.Job, reply any) (blobs [][]byte, err error) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	defer func() {
		if err != nil {
			err = errors.Join(err, h.Close())
		}
	}()
	if h.server == nil {
		if h.options.Browser == Manual {
			return nil, ErrPageLost
		}
		if err := h.restart(); err != nil {
			return nil, err
		}
	}
	timeout := startupTimeout
	if job != nil {
		timeout += job.Timeout * time.Duration(len(job.Slots))
		for _, instance := range job.Instances {
			blobs = append(blobs, instance.Image)
			for _, m := range instance.Link.Modules() {
				h.server.modules.Store(m.Hash, file{"module.wasm", m.Bytes})
			}
			if renderer := instance.Link.Renderer; renderer != nil {
				h.server.modules.Store(renderer.Hash, file{"renderer.js", renderer.Bytes})
			}
		}
	}
	return h.server.sendRequest(struct{ Job *host.Job }{job}, blobs, reply, timeout)
}

// Verify implements the host interface.
func (h *Host) Verify() error {
	_, err := h.sendRequest(nil, &struct{}{})
	return err
}

// Run implements the host interface.
func (h *Host) Run(job host.Job) (host.Outcome, error) {
	var reply struct {
		Failure *host.Failure
		Screens [][]image.Point // by slot
	}
	blobs, err := h.sendRequest(&job, &reply)
	if err != nil {
		return host.Outcome{}, err
	}
	if reply.Failure != nil {
		reply.Failure.Report = blobs[0]
		return host.Outcome{Failure: reply.Failure}, nil
	}
	var outcome host.Outcome
	for _, sizes := range reply.Screens {
		result := host.Result{Report: blobs[0], Log: blobs[1], Memory: blobs[2]}
		for i, size := range sizes {
			result.Screenshots = append(result.Screenshots, oracle.Image{Size: size, Pixels: blobs[3+i]})
		}
		blobs = blobs[3+len(sizes):]
		outcome.Results = append(outcome.Results, result)
	}
	return outcome, nil
}
