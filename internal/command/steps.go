package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/proto"

	"github.com/lazysync/lazysync/internal/chrome"
)

// joinPlaceholderText joins the fields of steps that may contain port placeholders, except Port, which serve binds itself.
func joinPlaceholderText(steps ...Step) string {
	var texts []string
	for _, s := range steps {
		texts = slices.Concat(texts, s.Run, s.Start, []string{s.Text, s.Open})
	}
	return strings.Join(texts, " ")
}

// resolvePath expands name and resolves it against the execution's directory.
func (e *execution) resolvePath(name string) string {
	if name = e.expand(name); filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(e.directory, name)
}

func (e *execution) runStep(s Step) error {
	defer e.completedSteps.Add(1)
	if err := e.allocatePorts(joinPlaceholderText(s)); err != nil {
		return err
	}
	switch {
	case len(s.Run) > 0:
		_, err := e.runProcess(s.Run, 0)
		return err
	case len(s.Start) > 0:
		return e.startBackgroundProcess(s)
	case s.Serve != "":
		return e.serveDirectory(e.resolvePath(s.Serve), cmp.Or(s.Port, "{port}"))
	case s.Write != "":
		path := filepath.Join(e.directory, s.Write)
		return cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(e.expand(s.Text)), 0o644))
	case s.Open != "":
		return e.loadPage(func(page *rod.Page) error { return page.Navigate(e.expand(s.Open)) })
	case s.Reload:
		return e.loadPage(func(page *rod.Page) error { return proto.PageReload{IgnoreCache: true}.Call(page) })
	}
	return e.waitUntil(*s.Wait)
}

func (e *execution) serveDirectory(directory, port string) error {
	listener, err := e.listen(port)
	if err != nil {
		return err
	}
	files := http.FileServer(http.Dir(directory))
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		files.ServeHTTP(w, r)
	})}
	e.closers = append(e.closers, server)
	go func() { _ = server.Serve(listener) }() // Serve returns when server is closed
	return nil
}

// openBlankPage sets e.page to a page with no history, cookies or cache, if the test uses a page.
func (e *execution) openBlankPage(c *chrome.Chrome) error {
	if !e.opensPage() {
		return nil
	}
	incognito, err := c.Rod.Incognito()
	if err != nil {
		return err
	}
	e.closers = append(e.closers, incognito)
	e.page, err = incognito.Page(proto.TargetCreateTarget{})
	return err
}

// loadPage calls navigate and waits for the load event.
func (e *execution) loadPage(navigate func(*rod.Page) error) error {
	page := e.page.Context(e.ctx)
	waitForLoad := page.WaitEvent(&proto.PageLoadEventFired{})
	err := navigate(page)
	if _, isNavigationError := errors.AsType[*rod.NavigationError](err); isNavigationError {
		return programError{err}
	}
	if err == nil {
		waitForLoad()
	}
	return cmp.Or(context.Cause(e.ctx), err)
}

// waitUntil polls c every millisecond, because ports, files and pages have no common change notification.
func (e *execution) waitUntil(c Condition) error {
	var lastErr error
	for ticks := time.Tick(time.Millisecond); ; {
		err := e.checkCondition(c)
		if err == nil {
			return nil
		}
		if lastErr == nil || e.ctx.Err() == nil { // an interrupted check describes only the interruption
			lastErr = err
		}
		select {
		case <-ticks:
		case <-e.ctx.Done():
			return fmt.Errorf("%w\nunmet condition: %s", context.Cause(e.ctx), lastErr.Error())
		}
	}
}

func (e *execution) checkCondition(c Condition) error {
	switch {
	case c.Port != "":
		connection, err := new(net.Dialer).DialContext(e.ctx, "tcp", "127.0.0.1:"+e.expand(c.Port))
		if err != nil {
			return programErrorf("cannot connect to %s: %w", c.Port, err)
		}
		return connection.Close()
	case c.File != "":
		content, err := os.ReadFile(e.resolvePath(c.File))
		if err != nil {
			return programError{err}
		}
		if expected := e.expand(*c.Text); string(content) != expected {
			return programErrorf("content of %s differs from the expected text\n%s", c.File, strings.Join(formatDiff("expected", []byte(expected), content), "\n"))
		}
		return nil
	case c.Title != nil:
		return e.checkPage("title", "document.title", e.expand(*c.Title), func(actual, expected string) bool { return actual == expected })
	}
	return e.checkPage("text", "document.body?.innerText ?? ''", e.expand(*c.Text), strings.Contains)
}

func (e *execution) checkPage(property, expression, expected string, satisfies func(actual, expected string) bool) error {
	actual, err := e.page.Context(e.ctx).Eval("() => " + expression)
	if err == nil && !satisfies(actual.Value.Str(), expected) {
		return programErrorf("page %s is %.200q; expected %q", property, actual.Value.Str(), expected)
	}
	return cmp.Or(context.Cause(e.ctx), err)
}
