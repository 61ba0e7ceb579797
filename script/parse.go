package script

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/lazysync/lazysync/internal/textfile"
)

// MaxOps is the maximum number of operations that [Parse] accepts.
const MaxOps = 100_000

// Parse parses and validates a script in the text format. The format is case-insensitive, and # starts a
// comment. Errors include file and the line number.
func Parse(file, text string) ([]Op, error) {
	var r Recorder
	last := 0
	for line, words := range textfile.Lines(strings.ToLower(text)) {
		if last = line; len(r.Ops) == MaxOps {
			return nil, fmt.Errorf("%s:%d: too many operations; expected at most %d operations", file, last, MaxOps)
		}
		if err := r.addLine(words); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file, last, err)
		}
	}
	if len(r.Ops) == 0 {
		return nil, fmt.Errorf("%s: the script has 0 operations; expected at least 1", file)
	}
	if err := r.CheckComplete(); err != nil {
		return nil, fmt.Errorf("%s:%d: %w", file, last, err)
	}
	return r.Ops, nil
}

var validName = regexp.MustCompile(`^[\pL\pN_.-]+$`)

func (r *Recorder) addLine(words []string) error {
	if isVersion, err := textfile.CheckVersion(words, TextVersion); isVersion {
		return err
	}
	op, err := parseOp(words)
	if err != nil {
		return err
	}
	return r.Add(op)
}

func parseOp(words []string) (op Op, err error) {
	if thread, found := strings.CutSuffix(words[0], ":"); found {
		if op.Thread, err = parseInt(thread); err != nil || len(words) == 1 {
			return op, fmt.Errorf(`invalid thread prefix %q; expected a thread index and an operation, as in "1: exit"`, words[0])
		}
		words = words[1:]
	}
	op.Kind, words = Kind(words[0]), words[1:]
	fieldList, isKnown := fieldsByKind[op.Kind]
	if !isKnown {
		return op, fmt.Errorf("unknown operation %q", op.Kind)
	}
	allowedFields := strings.Fields(fieldList)
	if slices.Contains(allowedFields, "name") {
		if len(words) == 0 || !validName.MatchString(words[0]) {
			return op, fmt.Errorf("%s requires a name that consists of letters, digits, dots, dashes and underscores", op.Kind)
		}
		op.Name, words, allowedFields = words[0], words[1:], allowedFields[1:]
	}
	for _, word := range words {
		key, value, _ := strings.Cut(word, "=")
		index := slices.Index(allowedFields, key)
		if index < 0 {
			return op, fmt.Errorf("field %q is duplicated or unknown for %s; expected one of: %s", word, op.Kind, fieldList)
		}
		allowedFields = slices.Delete(allowedFields, index, index+1)
		f := fields[slices.IndexFunc(fields, func(f field) bool { return f.key == key })]
		if f.parse(&op, value) != nil {
			return op, fmt.Errorf("cannot parse field %q; expected %s=%s", word, key, f.example)
		}
	}
	return op, nil
}
