package command_test

import "testing"

// Filling a file system requires mounting one, so this test checks that the output is on none.
func TestOutputIsCapturedInMemory(t *testing.T) {
	newFixture(t, `"command": ["{bin}"]`, `readlink /proc/$$/fd/1`).assertOutput("/memfd:stdout (deleted)\n")
}
