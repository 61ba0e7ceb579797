//go:build unix

package command

import "golang.org/x/sys/unix"

// readFileVersion uses ctime, which, unlike mtime, cp -p cannot preserve.
func readFileVersion(path string) (fileVersion, error) {
	var stat unix.Stat_t
	err := unix.Stat(path, &stat)
	return fileVersion{inode: stat.Ino, size: stat.Size, changeTime: stat.Ctim.Nano()}, err
}
