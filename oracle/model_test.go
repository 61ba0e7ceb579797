package oracle_test

import (
	"encoding/binary"
	"image"
	"image/color"
	"slices"
	"strings"
	"testing"

	"github.com/lazysync/lazysync/oracle"
	"github.com/lazysync/lazysync/script"
)

// surfaceSetup is steps 0 and 1 of most tests: a 2x2 surface with 4 bytes of padding after each row.
const surfaceSetup = "alloc m count=64; create s layout=m+0,2x2,8; "

// parseTrace unrolls a script whose operations are separated by semicolons.
func parseTrace(t *testing.T, text string) *script.Trace {
	t.Helper()
	ops, err := script.Parse("test.lzs", strings.ReplaceAll(text, ";", "\n"))
	if err != nil {
		t.Fatal(err)
	}
	trace, err := (&script.Script{Setup: ops}).Unroll()
	if err != nil {
		t.Fatal(err)
	}
	return trace
}

func predictTrace(t *testing.T, trace *script.Trace) *oracle.Prediction {
	t.Helper()
	prediction, err := oracle.Predict(trace)
	if err != nil {
		t.Fatal(err)
	}
	return prediction
}

// newImage returns an image that is 2 pixels wide.
func newImage(pixels ...uint16) oracle.Image {
	pixelBytes, _ := binary.Append(nil, binary.LittleEndian, pixels)
	return oracle.Image{Size: image.Pt(2, len(pixels)/2), Pixels: pixelBytes}
}

func TestPresentedPixels(t *testing.T) {
	const texture = "create t layout=m+32,2x2,4; store to=m+32 count=8 data=0100020003000400; "
	const gradient = "get-dc s; set-pixel s rect=0,0,2,2 value=10 step=2; "
	for _, c := range []struct {
		name, ops string
		sampled   bool
		expected  []uint16
	}{
		{"pattern", "draw s rect=0,0,2,2 value=0x10", false, []uint16{0x0010, 0x9E47, 0x7F5B, 0x1D92}},
		{"pattern uses surface coordinates", "draw s rect=0,0,2,2; draw s rect=1,1,2,2 value=1", false, []uint16{0, 0x9E37, 0x7F4B, 0x1D83}},
		{"texture XOR seed", texture + "draw s source=t rect=0,0,2,2 value=0x101", false, []uint16{0x100, 0x103, 0x102, 0x105}},
		{"texture wraps", texture + "create u layout=m+32,1x2,4; draw s source=u rect=0,0,2,2", false, []uint16{1, 1, 3, 3}},
		{"sampled pattern", "draw s rect=0,0,2,2 value=1", true, []uint16{0xBE24, 0x5C5B, 0xDE11, 0x7C48}},
		{"sampled texture, x offset", texture + "draw s source=t rect=0,0,2,2 value=1", true, []uint16{2, 1, 4, 3}},
		{"sampled texture, y offset", texture + "draw s source=t rect=0,0,2,2 value=2", true, []uint16{3, 4, 1, 2}},
		{"blt", texture + "draw s rect=0,0,2,2; blt s source=t rect=0,0,1,2 origin=1,0", false, []uint16{2, 0x9E37, 4, 0x1D82}},
		{"flip", texture + "flip s source=t", false, []uint16{1, 2, 3, 4}},
		{"set-pixel", gradient + "release-dc s", false, []uint16{10, 12, 14, 16}},
		{"fill-rect", gradient + "fill-rect s rect=1,0,2,2 value=7; release-dc s", false, []uint16{10, 7, 14, 7}},
		{"bit-blt", gradient + "bit-blt s source=s rect=0,1,2,2 origin=0,0; release-dc s", false, []uint16{10, 12, 10, 12}},
		{"row padding", "write to=m+0,2,2 count=6 value=1 step=1", false, []uint16{1, 2, 5, 6}},
	} {
		t.Run(c.name, func(t *testing.T) {
			trace := parseTrace(t, surfaceSetup+c.ops+"; present s")
			trace.SampledDraws = c.sampled
			if d := predictTrace(t, trace).ComparePresents([]oracle.Image{newImage(c.expected...)}, nil); d != nil {
				t.Errorf("the prediction differs from %#x: %q", c.expected, d.Lines)
			}
		})
	}
}

// Each script ends with a read, whose checksum is sum = rotl(sum, 5) + value.
func TestReadChecksums(t *testing.T) {
	const data = "store to=m+16 count=8 data=0102030405060708; "
	const text = "alloc f count=2049; store to=f+0 count=2049 data=00; store to=f+8 count=2 data=a040; store to=f+2048 count=1 data=01; " +
		"alloc n count=128; store to=n+0 count=128 data=00; bitmap b layout=n+0,8x8,16; text b origin=0,0 from=f+2048 font=f+0 count=1 value=1; "
	for _, c := range []struct {
		name, ops string
		expected  uint32
	}{
		{"little-endian word", data + "read from=m+16,4,4 count=1", 0x04030201},
		{"bytes", data + "read from=m+16,1,1 count=3", 1<<10 + 2<<5 + 3},
		{"stride", data + "read from=m+16,2,4 count=2", 0x0201<<5 + 0x0605},
		{"rotation wraps", "fill to=m+16,4,4 count=2 value=0x80000000; read from=m+16,4,4 count=2", 0x80000010},
		{"write truncates", data + "write to=m+16,1,2 count=2 value=0x1ff step=2; read from=m+16,4,4 count=1", 0x040102FF},
		{"store repeats data", "store to=m+16 count=4 data=aabbcc; read from=m+16,4,4 count=1", 0xAACCBBAA},
		{"copy", data + "copy to=m+17 from=m+21 count=2; read from=m+16,4,4 count=1", 0x04070601},
		{"host-copy", data + "host-copy to=m+16 from=m+23 count=1; read from=m+16,2,2 count=1", 0x0208},
		{"float to double", "store to=m+16 count=4 data=0000c03f; convert to=m+24,8,8 from=m+16,4,4 count=1; read from=m+28,4,4 count=1", 0x3FF80000},
		{"get-pixel", "draw s rect=0,0,2,2 value=1; get-dc s; get-pixel s rect=0,0,2,1", 1<<5 + 0x9E38},
		{"glyph row 0", text + "get-pixel b rect=0,0,4,1", 1<<15 + 1<<5},
		{"glyph row 1", text + "get-pixel b rect=0,1,4,2", 1 << 10},
	} {
		t.Run(c.name, func(t *testing.T) {
			values := predictTrace(t, parseTrace(t, surfaceSetup+c.ops)).Values
			if got := values[len(values)-1]; got != c.expected {
				t.Errorf("the checksum is %#x; expected %#x", got, c.expected)
			}
		})
	}
}

func TestPredictRejectsNonRepeatingCycle(t *testing.T) {
	// The three copies swap bytes 0 and 1, so consecutive iterations end with different contents.
	swap := parseTrace(t, "alloc m count=3; store to=m+0 count=2 data=0102; "+
		"copy to=m+2 from=m+0 count=1; copy to=m+0 from=m+1 count=1; copy to=m+1 from=m+2 count=1").Stages[0].Ops
	trace, err := (&script.Script{Setup: swap[:2], Cycle: []script.Frame{{Ops: swap[2:]}, {}}}).Unroll()
	if err != nil {
		t.Fatal(err)
	}
	if _, err := oracle.Predict(trace); err == nil || !strings.Contains(err.Error(), "differ between iterations") {
		t.Errorf("got error %v; expected an error about the cycle's iterations", err)
	}
}

func TestExtentsIncludeCanariesAndExcludeFreedBuffers(t *testing.T) {
	for ops, expected := range map[string]bool{"present s": true, "history": false} {
		lengths, hasPresent := predictTrace(t, parseTrace(t, surfaceSetup+"alloc a count=5; alloc z count=9; free z; "+ops)).GetBufferLengths(0)
		if !slices.Equal(lengths, []int{133, 192}) || hasPresent != expected {
			t.Errorf("%s: Extents returned %v, %v; expected [133 192], %v", ops, lengths, hasPresent, expected)
		}
	}
}

func TestImageExpandsRGB565(t *testing.T) {
	source := newImage(0xF800, 0x07E0, 0x001F, 0x8410)
	for i, expected := range []color.RGBA{{255, 0, 0, 255}, {0, 255, 0, 255}, {0, 0, 255, 255}, {131, 129, 131, 255}} {
		if got := source.At(i%2, i/2); got != expected {
			t.Errorf("pixel %d is %v; expected %v", i, got, expected)
		}
	}
}
