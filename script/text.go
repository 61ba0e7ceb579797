package script

import (
	"fmt"
	"strings"
)

// Policies lists the policies, the eager baseline first.
var Policies = []Policy{PolicyEager, PolicyLazy, PolicyExclusive, PolicyMasked}

// Paths lists the access paths, the direct one first.
var Paths = []Path{PathDirect, PathInterp, PathUop, PathFolded}

func (p Policy) String() string { return formatEnum(p, "eager", "lazy", "exclusive", "masked") }
func (f LockFlags) String() string {
	return formatEnum(f, "plain", "read-only", "write-only", "discard")
}
func (m Memory) String() string { return formatEnum(m, "dib", "heap", "sparse") }
func (p Path) String() string   { return formatEnum(p, "direct", "interp", "uop", "folded") }

func formatEnum[T ~uint32](value T, names ...string) string {
	if int(value) < len(names) {
		return names[value]
	}
	return fmt.Sprint(uint32(value))
}

func (a Addr) String() string { return fmt.Sprintf("%s+%d", a.Buffer, a.Offset) }

func (o Operand) String() string {
	if o.Size == 0 {
		return o.Addr.String()
	}
	return fmt.Sprintf("%v,%d,%d", o.Addr, o.Size, o.Stride)
}

func (l Layout) String() string {
	return fmt.Sprintf("%v,%dx%d,%d", l.Addr, l.Width, l.Height, l.Pitch)
}

// String returns op as a line of the text format, with Data truncated to 16 bytes.
func (op Op) String() string {
	op.Data = op.Data[:min(len(op.Data), 16)]
	return op.formatLine()
}

func (op Op) formatLine() string {
	var words []string
	if op.Thread != 0 {
		words = append(words, fmt.Sprint(op.Thread, ":"))
	}
	if words = append(words, string(op.Kind)); op.Name != "" {
		words = append(words, op.Name)
	}
	for _, f := range fields {
		if value := f.format(&op); value != f.format(&Op{}) {
			words = append(words, f.key+"="+value)
		}
	}
	return strings.Join(words, " ")
}

// TextVersion is the version of the text format that [Format] writes.
const TextVersion = 2

// Format returns ops in the text format that [Parse] reads, one operation per line.
func Format(ops []Op) string {
	var text strings.Builder
	fmt.Fprintln(&text, "version", TextVersion)
	for _, op := range ops {
		fmt.Fprintln(&text, op.formatLine())
	}
	return text.String()
}
