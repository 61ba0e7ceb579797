package watchdog

import (
	"os"
	"slices"
	"strings"

	"github.com/shirou/gopsutil/v4/process"
)

// On Linux, creation times are offsets from the boot time, which can differ between uncached reads.
func init() { process.EnableBootTimeCache(true) }

// A ProcessSet is the processes whose command line or TMPDIR contains a directory, and their descendants.
// Matching the directory also finds orphaned processes. A ProcessSet is not safe for concurrent use.
type ProcessSet struct {
	directory   string
	ignoredPIDs []int32 // sorted
	members     map[int32]processInfo
}

// A processInfo is one row of a snapshot of the process table.
type processInfo struct {
	pid, parentPID int32
	creationTime   int64 // Unix milliseconds; 0 if unknown
	usesDirectory  bool
}

// TrackNewProcesses returns the ProcessSet of directory, excluding the processes that exist now.
func TrackNewProcesses(directory string) *ProcessSet {
	pids, _ := process.Pids() // on an error, nothing is excluded
	return &ProcessSet{directory: directory, ignoredPIDs: slices.Sorted(slices.Values(pids))}
}

// FindProcesses returns the current members of s.
func (s *ProcessSet) FindProcesses() (processes []*process.Process) {
	pids, _ := process.Pids()
	var snapshot []processInfo
	for _, pid := range pids {
		if _, isIgnored := slices.BinarySearch(s.ignoredPIDs, pid); !isIgnored {
			snapshot = append(snapshot, s.readProcessInfo(pid))
		}
	}
	s.members = selectMembers(snapshot, s.members)
	for pid := range s.members {
		processes = append(processes, &process.Process{Pid: pid})
	}
	return processes
}

// readProcessInfo ignores errors, which mean that the process has exited or belongs to another user.
func (s *ProcessSet) readProcessInfo(pid int32) processInfo {
	p, info := &process.Process{Pid: pid}, processInfo{pid: pid}
	if info.creationTime, _ = p.CreateTime(); info.isSameProcess(s.members[pid]) {
		return info
	}
	commandLine, _ := p.Cmdline()
	environment, _ := p.Environ()
	info.parentPID, _ = p.Ppid()
	info.usesDirectory = strings.Contains(commandLine, s.directory) ||
		slices.ContainsFunc(environment, func(v string) bool { return strings.HasPrefix(v, "TMPDIR="+s.directory+string(os.PathSeparator)) })
	return info
}

// selectMembers returns, by PID, the processes of snapshot that use the directory or are in previousMembers, and
// their descendants.
func selectMembers(snapshot []processInfo, previousMembers map[int32]processInfo) map[int32]processInfo {
	members := map[int32]processInfo{}
	for previousCount := -1; len(members) > previousCount; {
		previousCount = len(members)
		for _, p := range snapshot {
			if p.usesDirectory || p.isSameProcess(previousMembers[p.pid]) || p.isChildOf(members[p.parentPID]) {
				members[p.pid] = p
			}
		}
	}
	return members
}

// isSameProcess compares creation times too, because PIDs are reused.
func (p processInfo) isSameProcess(other processInfo) bool {
	return p.pid == other.pid && p.creationTime != 0 && p.creationTime == other.creationTime
}

// isChildOf rejects a parent that is newer than p. Windows keeps the parentPID of an orphan,
// and may assign that PID to an unrelated process.
func (p processInfo) isChildOf(parent processInfo) bool {
	return p.parentPID == parent.pid && parent.creationTime != 0 && parent.creationTime <= p.creationTime
}
