package wasmhost

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestTrimCacheRemovesTheOldestFiles(t *testing.T) {
	directory := t.TempDir()
	if err := os.Mkdir(filepath.Join(directory, "version"), 0o755); err != nil {
		t.Fatal(err)
	}
	for age, name := range []string{"b", "d", "a", "c"} {
		path, modified := filepath.Join(directory, "version", name), time.Unix(int64(1e9-1000*age), 0)
		if os.WriteFile(path, make([]byte, 100), 0o644) != nil || os.Chtimes(path, modified, modified) != nil {
			t.Fatalf("cannot write %s", path)
		}
	}
	trimCache(directory, 250)
	expected := []string{filepath.Join(directory, "version", "b"), filepath.Join(directory, "version", "d")}
	if got, err := filepath.Glob(filepath.Join(directory, "*", "*")); !slices.Equal(got, expected) {
		t.Errorf("the cache has %q (%v); expected %q", got, err, expected)
	}
}
