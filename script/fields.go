package script

import (
	"encoding/hex"
	"errors"
	"fmt"
	"image"
	"slices"
	"strconv"
	"strings"
)

// A field is one key=value pair of the text format. Fields with a zero value are omitted.
type field struct {
	key, example string
	format       func(*Op) string
	parse        func(*Op, string) error
}

func newField[T any](key, example string, getField func(*Op) *T, format func(T) string, parse func(string) (T, error)) field {
	return field{key, example, func(op *Op) string { return format(*getField(op)) }, func(op *Op, text string) (err error) {
		*getField(op), err = parse(text)
		return err
	}}
}

var fields = []field{
	newField("source", "name", func(op *Op) *string { return &op.Source }, formatDefault, func(text string) (string, error) { return text, nil }),
	newField("peer", "1", func(op *Op) *int { return &op.Peer }, formatDefault, parseInt),
	newField("memory", "dib, heap or sparse", func(op *Op) *Memory { return &op.Memory }, formatDefault, parseName(MemoryDIB, MemoryHeap, MemorySparse)),
	newField("layout", "buffer+offset,WIDTHxHEIGHT,pitch", func(op *Op) *Layout { return &op.Layout }, formatDefault, parseLayout),
	newField("rect", "left,top,right,bottom", func(op *Op) *image.Rectangle { return &op.Rect }, formatRect, parseRect),
	newField("origin", "x,y", func(op *Op) *image.Point { return &op.Origin }, formatPoint, parsePoint),
	newField("to", "buffer+offset,size,stride", func(op *Op) *Operand { return &op.To }, formatDefault, parseOperand),
	newField("from", "buffer+offset,size,stride", func(op *Op) *Operand { return &op.From }, formatDefault, parseOperand),
	newField("font", "buffer+offset", func(op *Op) *Addr { return &op.Font }, formatDefault, parseAddr),
	newField("count", "16", func(op *Op) *int { return &op.Count }, formatDefault, parseInt),
	newField("value", "0x1f", func(op *Op) *uint32 { return &op.Value }, formatWord, parseWord),
	newField("step", "0x1f", func(op *Op) *uint32 { return &op.Step }, formatWord, parseWord),
	newField("path", "direct, interp, uop or folded", func(op *Op) *Path { return &op.Path }, formatDefault, parseName(Paths...)),
	newField("flags", "read-only, write-only or discard", func(op *Op) *LockFlags { return &op.Flags }, formatDefault, parseName(LockPlain, LockReadOnly, LockWriteOnly, LockDiscard)),
	newField("scale", "2", func(op *Op) *int { return &op.Scale }, formatDefault, parseInt),
	newField("contended", "true", func(op *Op) *bool { return &op.Contended }, formatDefault, strconv.ParseBool),
	newField("failing", "true", func(op *Op) *bool { return &op.Failing }, formatDefault, strconv.ParseBool),
	newField("data", "00ff1e", func(op *Op) *[]byte { return &op.Data }, hex.EncodeToString, hex.DecodeString),
}

// fieldsByKind lists the fields that each kind accepts. "name" is the positional argument after the kind.
var fieldsByKind = map[Kind]string{
	Alloc: "name memory count value", Free: "name", Create: "name layout", AddRef: "name", Release: "name",
	SetDesc: "name layout", Lock: "name rect flags", Unlock: "name",
	Draw: "name source rect value failing", Blt: "name source rect origin failing", Flip: "name source failing", Present: "name count failing",
	ColorFill: "name rect value", KeyedBlt: "name source rect origin value", StretchBlt: "name source rect origin scale",
	Read: "from count path contended", Write: "to count value step path failing", Copy: "to from count path failing",
	Fill: "to count value path failing", Convert: "to from count path", Store: "to count data",
	HostCopy: "to from count", ReadFailing: "name from count path",
	GetDC: "name", ReleaseDC: "name", Bitmap: "name layout", GetPixel: "name rect", SetPixel: "name rect value step failing",
	FillRect: "name rect value failing", BitBlt: "name source rect origin", Text: "name origin from font count value",
	Spawn: "peer", Exit: "", Join: "peer", Event: "name", Signal: "name", Wait: "name", History: "", Tracking: "value",
	Begin: "name", End: "name count", Expect: "name count",
}

func formatDefault[T any](value T) string { return fmt.Sprint(value) }
func formatWord(value uint32) string      { return fmt.Sprintf("%#x", value) }
func formatPoint(p image.Point) string    { return fmt.Sprintf("%d,%d", p.X, p.Y) }
func formatRect(r image.Rectangle) string { return formatPoint(r.Min) + "," + formatPoint(r.Max) }

var errSyntax = errors.New("invalid field syntax")

// parseNumber parses a decimal or 0x-prefixed integer in [minimum, maximum]. A leading zero does not select octal.
func parseNumber(text string, minimum, maximum int64) (int64, error) {
	base := 10
	if strings.Contains(text, "0x") {
		base = 0
	}
	n, err := strconv.ParseInt(text, base, 64)
	if n < minimum || n > maximum {
		return 0, errSyntax
	}
	return n, err
}

func parseInt(text string) (int, error) {
	n, err := parseNumber(text, -1<<30, 1<<30)
	return int(n), err
}

func parseWord(text string) (uint32, error) {
	n, err := parseNumber(text, 0, 1<<32-1)
	return uint32(n), err
}

func parseInts(text string, to ...*int) (err error) {
	parts := strings.Split(text, ",")
	if len(parts) != len(to) {
		return errSyntax
	}
	for i := 0; i < len(to) && err == nil; i++ {
		*to[i], err = parseInt(parts[i])
	}
	return err
}

func parseName[T fmt.Stringer](values ...T) func(string) (T, error) {
	return func(text string) (T, error) {
		i := slices.IndexFunc(values, func(value T) bool { return value.String() == text })
		if i < 0 {
			return values[0], errSyntax
		}
		return values[i], nil
	}
}

func parsePoint(text string) (p image.Point, err error) {
	err = parseInts(text, &p.X, &p.Y)
	return p, err
}

func parseRect(text string) (r image.Rectangle, err error) {
	err = parseInts(text, &r.Min.X, &r.Min.Y, &r.Max.X, &r.Max.Y)
	return r, err
}

func parseAddr(text string) (a Addr, err error) {
	buffer, offset, found := strings.Cut(text, "+")
	if a.Buffer = buffer; found {
		a.Offset, err = parseInt(offset)
	}
	return a, err
}

func parseOperand(text string) (o Operand, err error) {
	address, rest, found := strings.Cut(text, ",")
	if o.Addr, err = parseAddr(address); err == nil && found {
		err = parseInts(rest, &o.Size, &o.Stride)
	}
	return o, err
}

func parseLayout(text string) (l Layout, err error) {
	address, rest, _ := strings.Cut(text, ",")
	if l.Addr, err = parseAddr(address); err == nil {
		err = parseInts(strings.Replace(rest, "x", ",", 1), &l.Width, &l.Height, &l.Pitch)
	}
	return l, err
}
