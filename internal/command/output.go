package command

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
)

// MaxOutputBytes is the maximum output size of one execution.
const MaxOutputBytes = 64 << 20

// An Output is standard output in canonical form: equivalent outputs have equal bytes.
type Output []byte

// canonicalizeOutput returns the memberNames members of the JSON object in stdout, in canonical form. A nil memberNames
// selects data and diagnostics, if the object has data. If no member is selected, the result is stdout itself.
// Duplicate keys or invalid UTF-8 also leave stdout unchanged, because decoding them could hide a difference.
func canonicalizeOutput(stdout []byte, memberNames []string) Output {
	var members map[string]any
	err := json.Unmarshal(bytes.TrimPrefix(stdout, []byte("\uFEFF")), &members, json.WithUnmarshalers(canonicalNumbers))
	if _, hasData := members["data"]; hasData && memberNames == nil {
		memberNames = []string{"data", "diagnostics"}
	}
	maps.DeleteFunc(members, func(name string, _ any) bool { return !slices.Contains(memberNames, name) })
	if err != nil || len(members) == 0 {
		return stdout
	}
	canonicalJSON, _ := json.Marshal(members, json.Deterministic(true), jsontext.WithIndent(" ")) // decoded JSON always encodes
	return append(canonicalJSON, '\n')
}

// canonicalNumbers decodes numbers exactly, so 1.0 equals 1 and integers beyond float64 precision stay distinct.
var canonicalNumbers = json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, value *any) error {
	if decoder.PeekKind() != jsontext.KindNumber {
		return errors.ErrUnsupported
	}
	number, err := decoder.ReadValue()
	*value = number.Clone()
	if exactValue, ok := new(big.Rat).SetString(string(number)); ok {
		digits, _ := exactValue.FloatPrec()
		*value = jsontext.Value(exactValue.FloatString(digits))
	}
	return err
})

// Diff returns a truncated unified diff from other, labelled name, to o. It returns nil if they are equal.
func (o Output) Diff(name string, other Output) []string {
	if bytes.Equal(o, other) {
		return nil
	}
	return append([]string{"output differs from that of " + name}, formatDiff(name, other, o)...)
}

func formatDiff(name string, expected, actual []byte) []string {
	return formatExcerpt(strings.Split(strings.TrimSpace(string(diff.Diff(name, expected, "this run", actual))), "\n")[1:])
}

// formatExcerpt truncates lines and escapes their non-printable characters.
func formatExcerpt(lines []string) (formattedLines []string) {
	const maxLines, maxRunes = 30, 200
	for _, line := range lines[:min(len(lines), maxLines)] {
		quotedLine := fmt.Sprintf("%.*q", maxRunes, line)
		formattedLines = append(formattedLines, strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace(quotedLine[1:len(quotedLine)-1]))
	}
	if len(lines) > maxLines {
		formattedLines = append(formattedLines, fmt.Sprintf("and %d more lines", len(lines)-maxLines))
	}
	return formattedLines
}
