package command

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"time"
)

// timestampResolution is an upper bound over file systems. Two writes this close may have equal timestamps.
const timestampResolution = 2 * time.Second

// A fileVersion is the metadata that changes when a file is written or replaced.
type fileVersion struct {
	inode      uint64
	size       int64
	changeTime int64 // Unix nanoseconds
}

// A programVerifier maps a program's path to the version of the file that last matched its SHA-256.
type programVerifier map[string]fileVersion

// verify fails unless the file at path has expectedSHA256. It hashes the file only if its version may have changed.
func (v programVerifier) verify(path, expectedSHA256 string) error {
	now := time.Now()
	version, err := readFileVersion(path)
	if err == nil && version == v[path] {
		return nil
	}
	actualSHA256, hashErr := hashFile(path)
	if err := cmp.Or(hashErr, err); err != nil {
		return fmt.Errorf("the program changed during the run: %w", err)
	}
	if actualSHA256 != expectedSHA256 {
		return fmt.Errorf("the program changed during the run: %s has SHA-256 %.12s, expected %.12s", path, actualSHA256, expectedSHA256)
	}
	if now.Sub(time.Unix(0, version.changeTime)) > timestampResolution {
		v[path] = version
	}
	return nil
}

func hashFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}
