//go:build unix

package chrome

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestLaunchTimesOutWithoutDevToolsPort(t *testing.T) {
	path := filepath.Join(t.TempDir(), "silent")
	if err := os.WriteFile(path, []byte("#!/bin/sh\nexec sleep 600\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	defer func(originalTimeout time.Duration) { launchTimeout = originalTimeout }(launchTimeout)
	launchTimeout = 100 * time.Millisecond
	if _, err := Launch(path, false); err == nil || !strings.Contains(err.Error(), "set browser to manual") {
		t.Errorf("Launch returned %v, expected a timeout error that suggests browser=manual", err)
	}
}

func TestChromeStartsUnderALongTemporaryDirectory(t *testing.T) {
	if _, err := Find(""); err != nil {
		t.Skip(err)
	}
	directory := filepath.Join(t.TempDir(), strings.Repeat("long", 20))
	if err := os.Mkdir(directory, 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TMPDIR", directory)
	c, err := Launch("", false)
	if err == nil {
		err = c.Close()
	}
	if err != nil {
		t.Fatal(err)
	}
}
