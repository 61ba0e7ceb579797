// Package outfile writes the files that users name as outputs. It replaces only a file that is
// empty or of the kind being written, so that a mistyped path loses no data. Symlinks, FIFOs and
// devices are written through and never replaced.
package outfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/lazysync/lazysync/internal/evidence"
)

// A Kind is an output format, recognized by the start of a file.
type Kind struct {
	name   string
	prefix *regexp.Regexp
}

// The output formats. Each prefix must also match the files of earlier releases.
var (
	BenchmarkLines = Kind{"a file of benchmark lines", regexp.MustCompile(`\A(?:(?:# |baseline: |gl: ).*\n)*(?:goos: \S+\r?\ngoarch: |Benchmark\S+/layer=\S+\s)`)}
	ReportPage     = Kind{"a lazysync report page", regexp.MustCompile(`\A\s*<!doctype html>\s*(?:<(?:html|meta) [^>]*>\s*)*<title>lazysync: `)}
	ExportFile     = Kind{"a lazysync export file", regexp.MustCompile(`\A\s*\{\s*"version"\s*:\s*\d+\s*,\s*"boundaries"\s*:`)}
)

// Check returns an error if writing a file of this kind to path would destroy other data. Check does not modify path.
func (k Kind) Check(path string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.IsDir():
		return fmt.Errorf("%s is a directory, expected a file", path)
	case !info.Mode().IsRegular() || info.Size() == 0 || findStandardStream(path) != nil:
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if !k.prefix.MatchReader(bufio.NewReader(file)) {
		return fmt.Errorf("the output would overwrite %s, which is not %s; remove that file or name another path", path, k.name)
	}
	return nil
}

// Create calls [Kind.Check], then opens path for writing and truncates it. It creates missing
// parent directories. If path is a FIFO, Create blocks until the FIFO has a reader.
func (k Kind) Create(path string) (io.WriteCloser, error) {
	if err := k.Check(path); err != nil {
		return nil, err
	}
	// Reopening a redirected stream would truncate it, and would not share its file offset.
	if stream := findStandardStream(path); stream != nil {
		return nopCloser{stream}, nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return nil, err
	}
	return file, nil
}

// Write calls [Kind.Check], then writes content to path. A regular file is replaced atomically.
func (k Kind) Write(path string, content []byte) error {
	if info, err := os.Lstat(path); err != nil || info.Mode().IsRegular() && findStandardStream(path) == nil {
		if err := k.Check(path); err != nil {
			return err
		}
		return evidence.WriteFile(path, content)
	}
	file, err := k.Create(path)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}

// findStandardStream returns os.Stdout or os.Stderr if path refers to the same file, or else nil.
func findStandardStream(path string) *os.File {
	info, _ := os.Stat(path) // os.SameFile returns false for nil
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		if streamInfo, _ := stream.Stat(); os.SameFile(info, streamInfo) {
			return stream
		}
	}
	return nil
}

type nopCloser struct{ io.Writer }

func (nopCloser) Close() error { return nil }
