package script_test

import (
	"strings"
	"testing"

	"github.com/lazysync/lazysync/internal/fuzz"
	"github.com/lazysync/lazysync/script"
)

func TestParseErrorsNameFileLineAndCause(t *testing.T) {
	const start = "version 1\r\n\r\nalloc m count=64 # some memory\r\ncreate s layout=m+0,4x4,8\r\n"
	for text, expected := range map[string]string{
		start + "drew s":                                       `a.lzs:5: unknown operation "drew"`,
		start + "draw":                                         "a.lzs:5: draw requires a name",
		start + "draw s rect=0,0,4":                            `a.lzs:5: cannot parse field "rect=0,0,4"; expected rect=left,top,right,bottom`,
		start + "present s value=1":                            `a.lzs:5: field "value=1" is duplicated or unknown for present`,
		start + "read from=m+0,2,2 count=1 count=2":            `a.lzs:5: field "count=2" is duplicated`,
		start + "read from=m+0,2,2 count=99999999999":          "a.lzs:5: cannot parse field",
		start + "draw s rect=0,0,4,4\nread from=m,2,2 count=1": "a.lzs:6: no Lock or GetDC",
		start + "lock s\n\n":                                   `a.lzs:5: surface "s" is still locked`,
		start + "3: present s":                                 "a.lzs:5: thread 3 is not running",
		start + "x: present s":                                 `a.lzs:5: invalid thread prefix "x:"`,
		"version 3\n":                                          `a.lzs:1: unsupported file version 3`,
		"# nothing\n":                                          "a.lzs: the script has 0 operations",
		strings.Repeat("history\n", script.MaxOps+1):           "at most 100000 operations",
	} {
		if _, err := script.Parse("a.lzs", text); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got error %v; expected %q", err, expected)
		}
	}
}

func TestLeadingZeroIsNotOctal(t *testing.T) {
	if ops, err := script.Parse("a.lzs", "alloc m count=010"); err != nil || ops[0].Count != 10 {
		t.Errorf("Parse returned %v, %v; expected count=10", ops, err)
	}
}

// Every script that parses must unroll, and must round-trip through Format and Parse.
func FuzzParse(f *testing.F) {
	for seed := range uint64(30) {
		f.Add(script.Format(fuzz.Generate(seed, fuzz.Scope{})))
	}
	f.Fuzz(func(t *testing.T, text string) {
		ops, err := script.Parse("a.lzs", text)
		if err != nil {
			return
		}
		if _, err := (&script.Script{Setup: ops}).Unroll(); err != nil {
			t.Fatal(err)
		}
		if reparsedOps, err := script.Parse("a.lzs", script.Format(ops)); err != nil || script.Format(reparsedOps) != script.Format(ops) {
			t.Fatalf("the script does not round-trip (error %v):\n%s", err, script.Format(ops))
		}
	})
}
