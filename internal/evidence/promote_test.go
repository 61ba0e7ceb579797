package evidence

import (
	"os"
	"path/filepath"
	"testing"
)

func TestPromoteCanBeRepeatedAfterAFailure(t *testing.T) {
	first, second, baseline := t.TempDir(), t.TempDir(), t.TempDir()
	writeSession(t, first, newRun(), newCaseRun(hudKey))
	r := openRun(t, first)
	requireNoError(t, os.Remove(r.Path("artifacts/aa/runtime.wasm")))
	assertErrorContains(t, Promote(r, baseline, renderNoViews), "runtime.wasm")
	if openRun(t, baseline).Complete {
		t.Error("Complete is true for a partly written baseline; expected false")
	}
	for _, hash := range []string{"bb", "cc"} {
		r, path := newRun(), filepath.Join(second, hash)
		r.Subjects[0].SHA256 = hash
		writeSession(t, path, r, newCaseRun(hudKey))
		requireNoError(t, Promote(openRun(t, path), baseline, renderNoViews))
	}
	if entries, _ := os.ReadDir(filepath.Join(baseline, "artifacts")); len(entries) != 1 || openRun(t, baseline).Subjects[0].SHA256 != "cc" {
		t.Errorf("the baseline has the artifacts %v; expected only cc", entries)
	}
}

func TestStripDirectories(t *testing.T) {
	for text, expected := range map[string]string{
		"/home/ann/a.wasm": "a.wasm",
		"lazysync run --wasm /home/ann/a.wasm --bin=/x/y": "lazysync run --wasm a.wasm --bin=y",
		"WASM='/home/ann b/my a.wasm' go test":            "WASM='my a.wasm' go test",
		`open "/home/ann b/x": denied`:                    `open "x": denied`,
		"-/home/ann/old\n+/home/ann/new":                  "-old\n+new",
		"at f (file:///home/ann/r.js:3:1)":                "at f (r.js:3:1)",
		`C:\Users\ann\a.exe, \\server\share\b`:            "a.exe, b",
		"/home/ann/build/":                                "build/",
	} {
		if actual := StripDirectories(text); actual != expected {
			t.Errorf("StripDirectories(%q) is %q; expected %q", text, actual, expected)
		}
	}
	for _, text := range []string{"go test -run '/layer=wat/case=a$/arm=lazy'", "x87-heap/bytes=4", "{dir}/a/b", "http://127.0.0.1:80/a/b", "</b></p>", "1 / 2 / 3", "../a/b"} {
		if actual := StripDirectories(text); actual != text {
			t.Errorf("StripDirectories changed %q to %q", text, actual)
		}
	}
}
