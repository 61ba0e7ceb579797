package script_test

import (
	"strings"
	"testing"

	"github.com/lazysync/lazysync/script"
)

func TestRulesOfFlagsScalingAndFailures(t *testing.T) {
	const setup = "alloc m count=256; create a layout=m+0,4x4,8; create b layout=m+64,4x4,8; "
	const lock, write, read = "lock a rect=0,0,4,4 flags=", "; write to=m,2,2 count=1", "; read from=m,2,2 count=1"
	for ops, phrase := range map[string]string{
		lock + "read-only" + write:                                                                   "flags=read-only, which forbids",
		lock + "read-only; unlock a" + write:                                                         "flags=read-only, which forbids",
		lock + "write-only" + read:                                                                   "flags=write-only, which forbids",
		lock + "discard" + write + "; unlock a":                                                      "expected one operation that overwrites all",
		lock + "discard; fill to=m,2,2 count=16; unlock a":                                           "",
		"lock a rect=0,0,2,2 flags=discard":                                                          "expected a Lock of all",
		"create c layout=m+8,4x4,8; " + lock + "discard":                                             "shares no memory",
		"draw a rect=0,0,4,4; " + lock + "write-only; unlock a" + write:                              "no Lock or GetDC",
		"stretch-blt a source=b rect=0,0,4,3 scale=2":                                                "a divisor of both sides",
		"stretch-blt a source=b rect=0,0,4,4 scale=2 origin=2,2":                                     "",
		"stretch-blt a source=b rect=0,0,4,4 scale=2 origin=3,2":                                     "inside",
		"keyed-blt a source=a rect=0,0,1,1 origin=2,2":                                               "overlap",
		"draw a rect=4,0,9,9; get-dc a; fill-rect a rect=1,1,1,3":                                    "",
		"draw a rect=3,0,9,9":                                                                        "inside",
		"get-dc a; set-pixel a rect=1,1,1,3":                                                         "non-empty",
		"present a count=10001":                                                                      "expected 0 to 10000",
		"expect draws count=1":                                                                       "expected readbacks or uploads",
		"spawn peer=1; 1: read from=m+128,2,2 count=1; present a failing=true; 1: exit; join peer=1": "thread",
	} {
		_, err := script.Parse("a.lzs", strings.ReplaceAll(setup+ops, "; ", "\n"))
		if (err == nil) != (phrase == "") || err != nil && !strings.Contains(err.Error(), phrase) {
			t.Errorf("%s has the error %v; expected %q", ops, err, phrase)
		}
	}
}
