package command

import (
	"fmt"
	"io"
	"os"
	"strings"
)

// A captureFile stores one output stream. Unlike a pipe, it needs no reader while a process is timed.
type captureFile struct{ *os.File }

// getSize returns 0 on an error, which readAll reports.
func (f captureFile) getSize() int64 {
	info, err := f.Stat()
	if err != nil {
		return 0
	}
	return info.Size()
}

var errTooMuchOutput = programErrorf("output exceeds the limit of %d MiB", MaxOutputBytes>>20)

// readAll returns the captured bytes. Call it once, after the writers have exited. A program may ignore its
// write errors, so readAll also appends to the file, and fails if a full disk or a size limit prevents that.
func (f captureFile) readAll() ([]byte, error) {
	const probeBytes = 64 << 10 // at least one file system block
	content, err := io.ReadAll(io.NewSectionReader(f, 0, MaxOutputBytes+1))
	if len(content) > MaxOutputBytes {
		return nil, errTooMuchOutput
	}
	if err == nil {
		_, err = f.Write(make([]byte, probeBytes))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot store standard output, which may be truncated at %d bytes: %w", len(content), err)
	}
	return content, nil
}

// readStderrTail returns a heading and the last lines of standard error, or nil if it is empty.
func (p *processState) readStderrTail() []string {
	const maxBytes, maxLines = 4000, 10
	tail, _ := io.ReadAll(io.NewSectionReader(p.stderr, max(0, p.stderr.getSize()-maxBytes), maxBytes)) // only used in messages
	if len(tail) == 0 {
		return nil
	}
	lines := strings.Split(strings.TrimSpace(string(tail)), "\n")
	return append([]string{"end of standard error:"}, formatExcerpt(lines[max(0, len(lines)-maxLines):])...)
}
