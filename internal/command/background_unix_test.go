//go:build unix

package command_test

import (
	"testing"
	"time"
)

const waitForState = `{"wait": {"file": "state", "text": "ready"}}`

func TestBackgroundFailureIsInvalid(t *testing.T) {
	for script, cause := range map[string]string{"kill -SEGV $$": "segmentation fault", "kill -KILL $$": "killed", "exit 3": "exit status 3"} {
		for _, members := range []string{
			`"steps": [{"start": ["{bin}"]}]`,
			`"steps": [{"start": ["{bin}"]}, ` + waitForState + `]`,
			`"steps": [{"start": ["{bin}"]}, {"run": ["sleep", "1000"]}]`,
			`"setup": [{"start": ["{bin}"]}], "command": ["true"]`,
			`"setup": [{"start": ["{bin}"]}, ` + waitForState + `], "command": ["true"]`,
		} {
			f := newFixture(t, members, "echo last message; "+script)
			f.ExitGracePeriod = time.Hour
			f.assertInvalid(`background process ["{bin}"] ended with`, cause, "last message")
		}
	}
}

func TestBackgroundFixtureFailureIsRunError(t *testing.T) {
	newFixture(t, `"setup": [{"start": ["false"]}], "command": ["{bin}"]`, "sleep 1000").assertRunError(`["false"] of a set-up step ended with exit status 1`)
}

func TestBackgroundProcessMayExitNormally(t *testing.T) {
	for _, script := range []string{"exit 0", "kill -TERM $$"} {
		f := newFixture(t, `"steps": [{"start": ["{bin}"]}]`, script)
		f.ExitGracePeriod = time.Hour
		f.assertPasses()
	}
}

func TestKillingBackgroundProcessesIsNoFailure(t *testing.T) {
	// The reader exits with status 1 as soon as the writer is gone.
	newFixture(t, `"setup": [{"run": ["mkfifo", "pipe"]}], "steps": [{"start": ["{bin}", "writer"]}, {"start": ["{bin}", "reader"]}, `+waitForState+`]`,
		`[ $1 = reader ] || exec sleep 1000 > pipe; exec < pipe; printf ready > state; read line`).assertPasses()
}
