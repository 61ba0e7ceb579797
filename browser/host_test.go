package browser

import (
	"strings"
	"testing"

	"github.com/lazysync/lazysync/internal/chrome"
)

func TestRestartFailsIfBrowserIdentityChanges(t *testing.T) {
	if _, err := chrome.Find(""); err != nil {
		t.Skip(err)
	}
	h, err := Open(Options{AllowSoftwareGL: true})
	if err != nil {
		t.Fatal(err)
	}
	verifyAfterRestart := func() error {
		if err := h.Close(); err != nil {
			t.Fatal(err)
		}
		return h.Verify()
	}
	if err := verifyAfterRestart(); err != nil {
		t.Error(err)
	}
	h.identity.Renderer = "another GPU"
	if err := verifyAfterRestart(); err == nil || !strings.Contains(err.Error(), "expected the original") {
		t.Errorf("Verify returned %v, expected an identity mismatch", err)
	}
}
