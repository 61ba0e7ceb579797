package runner

import (
	"os"
	"path"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/load"

	"github.com/lazysync/lazysync/browser"
	"github.com/lazysync/lazysync/guest"
	"github.com/lazysync/lazysync/internal/digest"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/settings"
)

// fileSets has file contents, keyed by set name and then by file name.
type fileSets map[string]map[string][]byte

func (s fileSets) add(parent, name string, files map[string][]byte) (directory string) {
	directory = evidence.ContentDirectory(parent, name, files)
	s[directory] = files
	return directory
}

// describeRun starts layers, and returns a run with no case runs and the files to retain, keyed by directory.
func (s *Setup) describeRun(layers []Layer) (*evidence.Run, fileSets, error) {
	p := s.Plan
	session := &evidence.Session{Shard: p.Shard.Index, Shards: p.Shard.Count, Note: p.EnvironmentNote, Machine: DescribeMachine(), Before: sampleLoad()}
	if s.SkipReason != nil {
		session.Skipped = s.SkipReason.Error()
	}
	for _, layer := range layers {
		identity, err := layer.Start()
		if err != nil {
			return nil, nil, err
		}
		session.Layers = append(session.Layers, identity)
	}
	run := &evidence.Run{Parameters: p.FormatParameters(), RequiredArms: p.RequiredArms, Harness: map[string]string{}, Sessions: []*evidence.Session{session}}
	inputs := fileSets{}
	addSubject := func(subject evidence.Subject, files map[string][]byte) {
		if files != nil {
			subject.Files, subject.Directory = digest.HashEach(files), inputs.add("artifacts", subject.Label, files)
		}
		run.Subjects = append(run.Subjects, subject)
	}
	for _, a := range s.artifacts {
		addSubject(evidence.Subject{Label: a.Label, Name: a.Name, SHA256: a.SHA256}, a.Files)
	}
	for _, program := range s.programs {
		var files map[string][]byte
		if p.Out != "" { // a program may be large, and is needed only in a run directory
			content, err := os.ReadFile(program.Path)
			if err != nil {
				return nil, nil, err
			}
			files = map[string][]byte{filepath.Base(program.Path): content}
		}
		addSubject(program.Subject, files)
	}
	parts, err := s.listHarnessFiles()
	if err != nil {
		return nil, nil, err
	}
	for name, files := range parts {
		run.Harness[name] = digest.HashFiles(files)
		inputs.add("harness", name, files)
	}
	if p.KnownInvalid != "" {
		text, err := os.ReadFile(p.KnownInvalid)
		if err != nil {
			return nil, nil, err
		}
		const name = "known-invalid.txt"
		run.Parameters["known-invalid"] = path.Join(inputs.add("inputs", "known-invalid", map[string][]byte{name: text}), name)
	}
	return run, inputs, nil
}

// listHarnessFiles returns the files of each part of the harness that is not Go.
func (s *Setup) listHarnessFiles() (fileSets, error) {
	if s.Plan.Catalog != "" {
		text, err := os.ReadFile(s.Plan.Catalog)
		return fileSets{"catalog": {"catalog.json": text}}, err
	}
	parts := fileSets{"driver": {"driver.wasm": guest.Driver}, "queue": {"queue.wasm": guest.Queue}, "floor": {"floor.wasm": guest.Floor}}
	for _, subject := range s.artifacts {
		for name, wasm := range subject.HarnessModules {
			parts[name] = map[string][]byte{name + ".wasm": wasm}
		}
	}
	if slices.Contains(s.Plan.Layers, settings.Browser) {
		parts["scripts"] = browser.Scripts()
	}
	return parts, nil
}

const module = "github.com/lazysync/lazysync"

// GetVersion returns the version of lazysync that this program was built with.
func GetVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module && m.Version != "" {
				return m.Version
			}
		}
	}
	return "(devel)"
}

// DescribeMachine describes this machine and program. It names no host, user or path.
func DescribeMachine() evidence.Machine {
	m := evidence.Machine{
		Lazysync: GetVersion(), Go: runtime.Version(), OS: runtime.GOOS, Arch: runtime.GOARCH,
		CPU: "unknown", CPUs: runtime.NumCPU(), Procs: runtime.GOMAXPROCS(0),
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		m.Package = strings.TrimSuffix(strings.TrimSuffix(info.Path, ".test"), "/cmd/lazysync")
	}
	if processors, err := cpu.Info(); err == nil && len(processors) > 0 {
		m.CPU = processors[0].ModelName
	}
	return m
}

func sampleLoad() evidence.LoadSample {
	sample := evidence.LoadSample{Time: time.Now().UTC().Truncate(time.Second)}
	if average, err := load.Avg(); err == nil {
		sample.Load = []float64{average.Load1, average.Load5, average.Load15}
	}
	return sample
}
