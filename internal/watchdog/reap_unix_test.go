//go:build unix

package watchdog

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// dropPrivileges makes file permissions apply until the test ends. Root is exempt from them.
func dropPrivileges(t *testing.T) {
	if os.Geteuid() != 0 {
		return
	}
	const nobodyUID = 65534
	if err := syscall.Seteuid(nobodyUID); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := syscall.Seteuid(0); err != nil {
			t.Fatal(err)
		}
	})
}

func TestReapRemovesReadOnlyDirectories(t *testing.T) {
	dropPrivileges(t)
	root, linkTarget := t.TempDir(), t.TempDir()
	outerDirectory, innerDirectory := filepath.Join(root, "outer"), filepath.Join(root, "outer", "inner")
	if err := errors.Join(os.MkdirAll(innerDirectory, 0o755), os.WriteFile(filepath.Join(innerDirectory, "file"), nil, 0o400),
		os.Symlink(linkTarget, filepath.Join(outerDirectory, "link")), os.Chmod(linkTarget, 0o500), os.Chmod(innerDirectory, 0o500), os.Chmod(outerDirectory, 0)); err != nil {
		t.Fatal(err)
	}
	if err := Reap(root); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(root); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("Stat(%s) returned %v, expected ErrNotExist", root, err)
	}
	if info, err := os.Stat(linkTarget); err != nil || info.Mode().Perm() != 0o500 {
		t.Errorf("the target of a symbolic link was modified: %v, %v", info, err)
	}
}
