// Package digest computes the SHA-256 hashes that identify artifacts and stored files.
package digest

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// Hash returns the SHA-256 of data, in hexadecimal.
func Hash(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// HashEach returns the hash of each file, by name.
func HashEach(files map[string][]byte) map[string]string {
	hashes := map[string]string{}
	for name, content := range files {
		hashes[name] = Hash(content)
	}
	return hashes
}

// HashFiles returns the hash of the only file, or else the hash of the sorted "name hash" lines of all files.
func HashFiles(files map[string][]byte) string {
	var lines []string
	for name, hash := range HashEach(files) {
		if lines = append(lines, name+" "+hash); len(files) == 1 {
			return hash
		}
	}
	slices.Sort(lines)
	return Hash([]byte(strings.Join(lines, "\n")))
}
