package watchdog

import (
	"maps"
	"slices"
	"testing"
)

func TestSelectMembersComparesCreationTimes(t *testing.T) {
	root := processInfo{pid: 8, parentPID: 4, creationTime: 100, usesDirectory: true}
	newProcess := func(pid, parentPID int32, creationTime int64) processInfo {
		return processInfo{pid: pid, parentPID: parentPID, creationTime: creationTime}
	}
	for name, c := range map[string]struct {
		snapshot []processInfo
		expected []int32
	}{
		"descendants in any order":            {[]processInfo{newProcess(2, 3, 101), newProcess(3, 8, 100), root}, []int32{2, 3, 8}},
		"orphan whose parent PID is reused":   {[]processInfo{root, newProcess(12, 8, 99), newProcess(16, 12, 200)}, []int32{8}},
		"member PID reused by another parent": {[]processInfo{newProcess(8, 4, 150), newProcess(12, 8, 200)}, nil},
		"parent PID of an exited member":      {[]processInfo{newProcess(12, 8, 200)}, nil},
		"member that cleared its environment": {[]processInfo{newProcess(8, 1, 100), newProcess(12, 8, 200)}, []int32{8, 12}},
		"unknown creation time":               {[]processInfo{root, newProcess(12, 8, 0), newProcess(0, 0, 0)}, []int32{8}},
	} {
		actual := slices.Sorted(maps.Keys(selectMembers(c.snapshot, map[int32]processInfo{root.pid: root})))
		if !slices.Equal(actual, c.expected) {
			t.Errorf("%s: members are %v, expected %v", name, actual, c.expected)
		}
	}
}
