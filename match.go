package lazysync

import (
	"regexp"
	"strings"
)

// matchesPattern reports whether go test's -bench or -skip pattern matches a name. Package testing tells that only
// by running a benchmark, and a case's arms must be selected before the first of them runs.
func matchesPattern(pattern, name string) bool {
	levels := strings.Split(name, "/")
	for _, alternative := range splitOutsideBrackets(pattern, '|') {
		parts := splitOutsideBrackets(alternative, '/')
		matched := len(parts) <= len(levels)
		for i := 0; i < len(parts) && matched; i++ {
			matched, _ = regexp.MatchString(parts[i], levels[i]) // package testing has refused a bad pattern
		}
		if matched {
			return true
		}
	}
	return false
}

func splitOutsideBrackets(pattern string, separator byte) (parts []string) {
	start, groups, classes := 0, 0, 0
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == '[':
			classes++
		case c == ']':
			classes = max(classes-1, 0)
		case classes > 0:
		case c == '(':
			groups++
		case c == ')':
			groups--
		case c == separator && groups == 0:
			parts, start = append(parts, pattern[start:i]), i+1
		}
	}
	return append(parts, pattern[start:])
}
