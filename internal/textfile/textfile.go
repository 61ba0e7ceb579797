// Package textfile reads user-written text files in UTF-8 or UTF-16, with any line endings.
package textfile

import (
	"fmt"
	"io"
	"iter"
	"os"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxBytes is the maximum size of the text that Read returns.
const MaxBytes = 16 << 20

// Read returns the text of the file at path. The encoding is UTF-8 unless a byte order mark specifies UTF-16.
func Read(path string) (string, error) { return ReadUpTo(path, MaxBytes) }

// ReadUpTo is Read with a maximum size of limit bytes.
func ReadUpTo(path string, limit int64) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, newDecoder()), limit+1))
	if int64(len(text)) > limit {
		return "", fmt.Errorf("%s is larger than the limit of %d MiB", path, limit>>20)
	}
	return string(text), err
}

func newDecoder() transform.Transformer { return unicode.BOMOverride(unicode.UTF8.NewDecoder()) }

// Decode is Read for a file that is already in memory.
func Decode(content []byte) (string, error) {
	text, _, err := transform.Bytes(newDecoder(), content)
	return string(text), err
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Lines yields the line number and the words of each non-empty line of text. # starts a comment.
func Lines(text string) iter.Seq2[int, []string] {
	return func(yield func(int, []string) bool) {
		for i, line := range strings.Split(lineEnds.Replace(text), "\n") {
			line, _, _ = strings.Cut(line, "#")
			if words := strings.Fields(line); len(words) > 0 && !yield(i+1, words) {
				return
			}
		}
	}
}

// CheckVersion reports whether words is a version line, and returns an error if the version is not in [1, maxVersion].
func CheckVersion(words []string, maxVersion int) (isVersion bool, err error) {
	if len(words) != 2 || !strings.EqualFold(words[0], "version") {
		return false, nil
	}
	if version, err := strconv.Atoi(words[1]); err != nil || version < 1 || version > maxVersion {
		return true, fmt.Errorf("unsupported file version %s; expected 1 to %d", words[1], maxVersion)
	}
	return true, nil
}
