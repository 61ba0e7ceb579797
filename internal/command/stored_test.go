package command_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lazysync/lazysync/internal/command"
	"github.com/lazysync/lazysync/internal/testkit"
)

// The stored catalogs are samples of released formats. Do not edit them.
func TestStoredCatalogsLoad(t *testing.T) {
	bin := []string{"{bin}"}
	for name, expected := range map[string][]*command.Test{
		"catalog-version-1.json": {
			{
				Name: "copy file", Category: "edit", Runs: 3, Warmup: 1, Exit: 4, Meta: []byte(`{"any": [1]}`),
				Setup:   []command.Step{{Write: "input/a.txt", Text: "one"}},
				Command: []string{"{tool_bin}", "input/a.txt", "{dir}/b.txt"},
				Expect:  []command.Condition{{File: "b.txt", Text: new("one")}},
			},
			{
				Name: "workflow", Runs: 10, IgnoreOutput: true,
				Setup:  []command.Step{{Serve: "{catalog}", Port: "{port:site}"}, {Start: []string{"{bin}", "{port}"}}, {Wait: &command.Condition{Port: "{port}"}}},
				Steps:  []command.Step{{Open: "http://127.0.0.1:{port:site}/"}, {Run: bin}, {Reload: true}, {Wait: &command.Condition{Text: new("ready")}}},
				Expect: []command.Condition{{Title: new("")}},
			},
		},
		"catalog-version-2.json": {
			{Name: "inherited", Runs: 10, Command: bin, WorkingDirectory: testkit.GetPath("testdata"), CompareMembers: []string{"rows", "errors"}},
			{Name: "overridden", Runs: 10, Command: bin, WorkingDirectory: testkit.GetPath("testdata", "stored")},
			{Name: "temporary", Runs: 10, Command: bin},
		},
	} {
		catalog := testkit.Must(command.Load(testkit.GetPath("testdata", "stored", name)))(t)
		if diff := cmp.Diff(expected, catalog.Tests); diff != "" {
			t.Errorf("%s (-expected +actual):\n%s", name, diff)
		}
	}
}
