package wasmhost

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tetratelabs/wazero"
)

// maxCacheBytes bounds the disk cache, to which every build of a large artifact adds tens of megabytes.
const maxCacheBytes = 1 << 30

// withDiskCache adds a compilation cache in the user's cache directory, if that can be written.
func withDiskCache(config wazero.RuntimeConfig) wazero.RuntimeConfig {
	parent, err := os.UserCacheDir()
	if err != nil {
		return config
	}
	directory := filepath.Join(parent, "lazysync", "wazero")
	cache, err := wazero.NewCompilationCacheWithDir(directory)
	if err != nil || !isWritable(directory) {
		return config
	}
	trimCache(directory, maxCacheBytes)
	return config.WithCompilationCache(cache)
}

// isWritable reports whether directory is writable. wazero fails a compilation if the cache write fails.
func isWritable(directory string) bool {
	probe, err := os.MkdirTemp(directory, "")
	return err == nil && os.Remove(probe) == nil
}

// trimCache removes the oldest files of directory until the rest total at most maxBytes.
func trimCache(directory string, maxBytes int64) {
	paths, _ := fs.Glob(os.DirFS(directory), "*/*") // the pattern is valid
	infos := map[string]fs.FileInfo{}
	paths = slices.DeleteFunc(paths, func(path string) bool {
		info, err := os.Stat(filepath.Join(directory, path))
		infos[path] = info
		return err != nil // another process removed the file
	})
	slices.SortFunc(paths, func(a, b string) int { return infos[b].ModTime().Compare(infos[a].ModTime()) })
	var total int64
	for _, path := range paths {
		if total += infos[path].Size(); total > maxBytes {
			_ = os.Remove(filepath.Join(directory, path)) // on failure, the next run retries
		}
	}
}
