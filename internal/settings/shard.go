package settings

import (
	"fmt"
	"strconv"
	"strings"
)

// A Shard is share Index of Count. Index starts at 1.
type Shard struct{ Index, Count int }

const maxShardCount = 1000

// Validate returns an error unless 1 <= Index <= Count <= 1000.
func (s Shard) Validate() error {
	if s.Index < 1 || s.Index > s.Count || s.Count > maxShardCount {
		return fmt.Errorf("shard %d/%d must be I/N, with I from 1 to N, and N at most %d", s.Index, s.Count, maxShardCount)
	}
	return nil
}

func (s *Shard) parse(text string) error {
	index, count, _ := strings.Cut(text, "/")
	s.Index, _ = strconv.Atoi(strings.TrimSpace(index)) // 0 on error, which Validate refuses
	s.Count, _ = strconv.Atoi(strings.TrimSpace(count))
	return s.Validate()
}
