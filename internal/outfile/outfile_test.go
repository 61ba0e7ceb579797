package outfile

import (
	"archive/zip"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestKindsMatchOnlyTheirOwnFiles(t *testing.T) {
	archive, err := zip.OpenReader(filepath.Join("..", "..", "testdata", "stored", "version-1.zip"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = archive.Close() }()
	readSample := func(name string) string {
		content, err := fs.ReadFile(archive, name)
		if err != nil {
			t.Fatal(err)
		}
		return string(content)
	}
	for content, expected := range map[string]Kind{
		readSample("cases/index.html"):                                   ReportPage,
		readSample("cases/baselines.txt"):                                BenchmarkLines,
		readSample("commands/baselines.txt"):                             BenchmarkLines,
		"baseline: old\nBenchmarkGDI/layer=wat/case=a/arm=lazy\t1\t2 ns": BenchmarkLines,
		"{\n \"version\": 1,\n \"boundaries\": {\n":                      ExportFile,

		readSample("cases/results.json"):                                 {},
		readSample("cases/README.md"):                                    {},
		readSample("cases/harness/scripts-cfd976d869ec/index.html"):      {},
		readSample("commands/harness/catalog-454ebdb75c4f/catalog.json"): {},
		readSample("killed/journal-1.jsonl"):                             {},
	} {
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
		for _, kind := range []Kind{BenchmarkLines, ReportPage, ExportFile} {
			if err := kind.Check(path); (err == nil) != (kind == expected) {
				t.Errorf("Check of %.40q as %s returned %v; expected nil only for %q", content, kind.name, err, expected.name)
			}
		}
	}
}
