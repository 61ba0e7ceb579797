package lazysync

import (
	"fmt"
	"os"
	"strings"

	"github.com/shirou/gopsutil/v4/process"
)

// findGoCommand returns the go command that started this test binary, or nil.
func findGoCommand() *process.Process {
	parent := &process.Process{Pid: int32(os.Getppid())}
	if name, _ := parent.Name(); strings.TrimSuffix(name, ".exe") != "go" {
		return nil
	}
	return parent
}

// findInvocationDirectory returns the directory in which the user typed go test, which runs each
// package's tests in that package's own. It returns "" if that is unknown.
func findInvocationDirectory() (directory string) {
	if parent := findGoCommand(); parent != nil {
		directory, _ = parent.Cwd()
	}
	return directory
}

// printPastGoCommand prints text on the go command's own standard error, or else on the terminal,
// because go test hides the output of a package that passes.
func printPastGoCommand(text string) {
	parent := findGoCommand()
	if parent == nil {
		return
	}
	for _, path := range []string{fmt.Sprintf("/proc/%d/fd/2", parent.Pid), "/dev/tty", "CONOUT$"} {
		// In a regular file, the go command would overwrite the text.
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			continue
		}
		if file, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
			_, _ = file.WriteString(text) // the test's own output has it too
			_ = file.Close()
			return
		}
	}
}
