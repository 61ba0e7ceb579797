package command

import (
	"fmt"
	"regexp"
	"strings"
)

var whiteSpace = regexp.MustCompile(`[\s\p{Z}]`)

// A nameIndex maps each spelling of a test name to the test's 1-based number in the catalog.
type nameIndex map[nameSpelling]int

type nameSpelling struct{ context, text string }

// add registers the test with the given number. It fails if an earlier test has the same name in any context.
func (index nameIndex) add(t *Test, number int) error {
	label := "case=" + t.Name + "/"
	if t.Category != "" {
		label += "category=" + t.Category + "/"
	}
	for _, spelling := range []nameSpelling{
		{"name, ignoring letter case", strings.ToLower(t.Name)},
		{"subtest name, in which a space becomes an underscore", whiteSpace.ReplaceAllString(label, "_")},
		{"benchmark name, in which consecutive spaces become an underscore", strings.Join(strings.Fields(label), "_")},
	} {
		if earlierTestNumber, exists := index[spelling]; exists {
			return fmt.Errorf("duplicate of test %d: both have the same %s; rename one", earlierTestNumber, spelling.context)
		}
		index[spelling] = number
	}
	return nil
}
