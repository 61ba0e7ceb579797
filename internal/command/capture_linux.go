package command

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// createCaptureFile returns an append-only file in memory, which a full disk cannot truncate. path only labels it.
func createCaptureFile(path string) (captureFile, error) {
	descriptor, err := unix.MemfdCreate(filepath.Base(path), unix.MFD_CLOEXEC)
	if err != nil {
		return captureFile{}, os.NewSyscallError("memfd_create", err)
	}
	_, err = unix.FcntlInt(uintptr(descriptor), unix.F_SETFL, unix.O_APPEND)
	return captureFile{os.NewFile(uintptr(descriptor), filepath.Base(path))}, os.NewSyscallError("fcntl", err)
}
