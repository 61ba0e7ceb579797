package watchdog

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

const killTimeout = 10 * time.Second

// Reap kills every process in the [ProcessSet] of directory, and removes directory.
func Reap(directory string) error { return (&ProcessSet{directory: directory}).Reap() }

// Reap kills the processes of s, waits until they have exited, and removes the directory of s.
func (s *ProcessSet) Reap() error {
	for deadline := time.Now().Add(killTimeout); s.killAll(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("processes that use %s are still running %v after being killed", s.directory, killTimeout)
		}
	}
	return removeTree(s.directory)
}

// removeTree is os.RemoveAll for a tree that may contain read-only directories. Symbolic links are not followed.
func removeTree(root string) error {
	// RemoveAll reports the errors that matter.
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(root)
}

func (s *ProcessSet) killAll() (killedAny bool) {
	for _, p := range s.FindProcesses() {
		if status, _ := p.Status(); !slices.Contains(status, process.Zombie) && p.Kill() == nil {
			killedAny = true
		}
	}
	return killedAny
}
