package oracle_test

import (
	"testing"

	"github.com/lazysync/lazysync/oracle"
)

func TestCountMinimumTransfers(t *testing.T) {
	const draw, lock = "draw s rect=0,0,2,1; ", "lock s rect=0,0,2,2; "
	for ops, expected := range map[string][2]int{
		"present s; present s":                                                                            {0, 1},
		"draw s rect=0,0,2,2; " + lock + "unlock s; present s":                                            {0, 0},
		draw + lock + "read from=m+8,2,2 count=2; unlock s":                                               {0, 0},
		draw + lock + "read from=m,2,2 count=1; read from=m+2,2,2 count=1; unlock s":                      {1, 0},
		draw + lock + "write to=m,2,2 count=2; read from=m,2,2 count=2; unlock s; present s":              {0, 1},
		draw + lock + "read from=m,1,8 count=2; unlock s; " + draw + "get-dc s; get-pixel s rect=1,0,2,1": {2, 0},
		"present s; " + lock + "write to=m+4,2,2 count=2; unlock s; present s":                            {0, 1}, // the write is to row padding
	} {
		if readbackCount, uploadCount := oracle.CountMinimumTransfers(parseTrace(t, surfaceSetup+ops)); [2]int{readbackCount, uploadCount} != expected {
			t.Errorf("%s needs %d readbacks and %d uploads; expected %v", ops, readbackCount, uploadCount, expected)
		}
	}
}
