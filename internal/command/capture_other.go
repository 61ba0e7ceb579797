//go:build !linux

package command

import "os"

// createCaptureFile creates an append-only file at path.
func createCaptureFile(path string) (captureFile, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	return captureFile{file}, err
}
