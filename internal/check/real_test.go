//go:build realruntime

package check_test

import (
	"os"
	"testing"

	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/testkit"
	"github.com/lazysync/lazysync/script"
)

// The build's own faults are logged, and fail nothing. The two layers must agree on every arm.
func TestARealBuild(t *testing.T) {
	path := os.Getenv("LAZYSYNC_WASM")
	if path == "" {
		t.Fatal("set LAZYSYNC_WASM to the absolute path of a build of wine-assembly")
	}
	statuses := map[string]string{}
	testkit.RunInBothLayers(t, []string{"-wasm=" + path}, func(t *testing.T, l *testkit.Layer) {
		passedCount := 0
		for _, w := range l.ListWorkloads() {
			for _, arm := range checkPolicies(t, l, w, l.Subjects[0], script.Policies[:2]) {
				key := w.String() + ", arm " + arm.Policy.String()
				if other, isSeen := statuses[key]; isSeen && other != string(arm.Status) {
					t.Errorf("%s is %s, and %s in the other layer", arm.Title(), arm.Status, other)
				}
				statuses[key] = string(arm.Status)
				if arm.Status == evidence.Pass && !arm.NeverDeferred {
					passedCount++
				} else if arm.Status == evidence.Invalid {
					t.Logf("%s: %s", arm.Title(), arm.Reason[0])
				}
			}
		}
		if t.Logf("%d arms passed", passedCount); passedCount < 330 {
			t.Error("expected at least 330")
		}
	})
}
