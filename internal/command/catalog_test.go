package command_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lazysync/lazysync/internal/command"
	"github.com/lazysync/lazysync/internal/testkit"
)

func loadCatalog(t *testing.T, text string) (*command.Catalog, error) {
	return command.Load(testkit.WriteFile(t, "tests.json", text))
}

func assertErrorContains(t *testing.T, err error, expected string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), expected) {
		t.Errorf("error is %v, expected one that contains %q", err, expected)
	}
}

func TestLoadRejectsCollidingNames(t *testing.T) {
	for _, c := range []struct{ first, second, expected string }{
		{`"a b"`, `"a_b"`, `test 2, "a_b": duplicate of test 1: both have the same subtest name`},
		{`"a\u00a0 b"`, `"a__b"`, "same subtest name"},
		{`"a  b"`, `"a b"`, "same benchmark name"},
		{`"a", "category": "b"`, `"a/category=b"`, "same subtest name"},
		{`"a\u001b"`, `"A\\x1b"`, "same name, ignoring letter case"},
		{`"a b", "category": "x"`, `"a_b", "category": "y"`, ""},
	} {
		_, err := loadCatalog(t, fmt.Sprintf(`{"tests": [{"name": %s, "command": ["{bin}"]}, {"name": %s, "command": ["{bin}"]}]}`, c.first, c.second))
		if c.expected == "" {
			testkit.Must(0, err)(t)
		} else {
			assertErrorContains(t, err, c.expected)
		}
	}
}

func TestLoadEscapesControlCharacters(t *testing.T) {
	test := testkit.Must(loadCatalog(t, `{"tests": [{"name": "é\u001b[2J\n", "category": "\u009b\u202e", "command": ["{bin}", "\u0007"]}]}`))(t).Tests[0]
	if actual, expected := test.Name+test.Category+test.FormatDescription(), `é\x1b[2J\n\u009b\u202e{bin} \a`; actual != expected {
		t.Errorf("printed fields are %q, expected %q", actual, expected)
	}
	if test.Command[1] != "\a" {
		t.Errorf("argument is %q, expected it unchanged", test.Command[1])
	}
}

func TestLoadRejectsInvalidTests(t *testing.T) {
	for members, expected := range map[string]string{
		`"runs": 1`:                          "no command",
		`"command": ["{bin}"], "warmup": -1`: "warmup from 0",
		`"command": ["{bin}"], "working_directory": "absent"`:                   `working_directory "absent"`,
		`"command": ["{bin}"], "working_directory": "tests.json"`:               "is not a directory",
		`"command": ["{bin}"], "working_dir": "."`:                              `the nearest is "working_directory"`,
		`"command": ["{bin}"], "compare_members": "data"`:                       "compare_members cannot be a JSON string",
		`"command": ["{bin}"], "compare_members": ["a"], "ignore_output": true`: "no effect with ignore_output",
		`"command": ["{bin}"], "steps": [{"run": ["{bin}"], "port": "{port}"}]`: "only with serve",
		`"command": ["{bin}"], "expect": [{"title": "a"}]`:                      "require an earlier open step",
	} {
		_, err := loadCatalog(t, `{"tests": [{"name": "one", `+members+`}]}`)
		assertErrorContains(t, err, expected)
	}
	_, err := loadCatalog(t, `{"tests": []}`)
	assertErrorContains(t, err, "tests")
}
