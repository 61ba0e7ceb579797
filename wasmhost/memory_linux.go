package wasmhost

import "golang.org/x/sys/unix"

func adviseHugePages(region []byte) {
	_ = unix.Madvise(region, unix.MADV_HUGEPAGE) // a kernel without huge pages uses small ones
}
