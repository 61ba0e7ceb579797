package plan

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/lazysync/lazysync/internal/textfile"
	"github.com/lazysync/lazysync/script"
)

const scriptFamily = "Script"

// NewScriptWorkload returns the workload of a script that has no frames.
func NewScriptWorkload(name string, ops []script.Op) *Workload {
	return &Workload{Family: scriptFamily, Name: name, Build: func(b *script.Builder) {
		for _, op := range ops {
			b.On(op.Thread).Do(op)
		}
	}}
}

// IsScriptFile reports whether path has the extension of the text form.
func IsScriptFile(path string) bool { return strings.EqualFold(filepath.Ext(path), ".lzs") }

func getScriptName(path string) string {
	return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
}

// LoadScripts parses files in the text form. Each workload is named after its file.
func LoadScripts(paths ...string) (workloads []*Workload, err error) {
	for _, path := range paths {
		text, err := textfile.Read(path)
		if err != nil {
			return nil, err
		}
		ops, err := script.Parse(path, text)
		if err != nil {
			return nil, err
		}
		workload := NewScriptWorkload(getScriptName(path), ops)
		if _, err := workload.Trace(script.Scale{}); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		workloads = append(workloads, workload)
	}
	return workloads, nil
}
