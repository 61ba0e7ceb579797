package command

import (
	"regexp"
	"strconv"
	"strings"
)

var controlCharacters = regexp.MustCompile(`[\p{Cc}\p{Zl}\p{Zp}\x{202A}-\x{202E}\x{2066}-\x{2069}]`)

// escapeControls replaces control characters, line separators and bidirectional overrides with Go escape sequences.
func escapeControls(text string) string {
	return controlCharacters.ReplaceAllStringFunc(text, func(character string) string { return strings.Trim(strconv.Quote(character), `"`) })
}

// splitMessage returns the lines of message, with control characters escaped.
func splitMessage(message string) (lines []string) {
	for line := range strings.SplitSeq(message, "\n") {
		lines = append(lines, escapeControls(line))
	}
	return lines
}
