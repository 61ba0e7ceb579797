package command

import "testing"

func TestOutputComparison(t *testing.T) {
	for _, c := range []struct {
		first, second string
		memberNames   []string
		isEqual       bool
	}{
		{`{"data": 1, "diagnostics": [], "at": 1}`, `{"at": 2, "diagnostics": [], "data": 1.0}`, nil, true},
		{`{"data": 1, "diagnostics": []}`, `{"data": 1, "diagnostics": [{"kind": "error"}]}`, nil, false},
		{`{"data": 1}`, `{"data": 1, "diagnostics": ["error"]}`, nil, false},
		{`{"result": 1, "diagnostics": []}`, `{"result": 2, "diagnostics": []}`, nil, false},
		{`{"data": 1, "diagnostics": [1]}`, `{"data": 1, "diagnostics": [2]}`, []string{"data"}, true},
		{`{"result": 1, "data": 1}`, `{"result": 1, "data": 2}`, []string{"result", "errors"}, true},
		{`{"result": 1}`, `{"result": 1, "errors": null}`, []string{"result", "errors"}, false},
		{`{"data": 1, "at": 1}`, `{"data": 1, "at": 2}`, []string{"misspelled"}, false},
		{`{"data": 1, "at": 1}`, `{"data": 1, "at": 2}`, []string{}, false},
		{`{"data": 1} a`, `{"data": 1} b`, nil, false},
		{`{"data": 9007199254740992}`, `{"data": 9007199254740993}`, nil, false},
	} {
		diff := canonicalizeOutput([]byte(c.first), c.memberNames).Diff("baseline", canonicalizeOutput([]byte(c.second), c.memberNames))
		if (diff == nil) != c.isEqual {
			t.Errorf("%s and %s with members %q: diff is %q, expected equal = %v", c.first, c.second, c.memberNames, diff, c.isEqual)
		}
	}
}

// Run directories store the hash of this form, and compare matches it between runs.
func TestCanonicalOutputIsStable(t *testing.T) {
	if actual, expected := string(canonicalizeOutput([]byte(`{"at": 1, "data": {"b": 2e1, "a": null}}`), nil)), "{\n \"data\": {\n  \"a\": null,\n  \"b\": 20\n }\n}\n"; actual != expected {
		t.Errorf("output is %q, expected %q", actual, expected)
	}
}
