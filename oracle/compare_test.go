package oracle_test

import (
	"fmt"
	"image"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lazysync/lazysync/oracle"
	"github.com/lazysync/lazysync/script"
)

// drawThenWrite fills s with 0x1111 at step 2, draws at step 3, writes pixel (1,0) at step 5, and presents at step 7.
const drawThenWrite = surfaceSetup + "store to=m+0 count=64 data=11; draw s rect=0,0,2,2; " +
	"lock s rect=0,0,2,2; write to=m+2,2,2 count=1 value=0xabcd; unlock s; present s"

func assertLines(t *testing.T, difference *oracle.Difference, expected []string) {
	t.Helper()
	var got []string
	if difference != nil {
		got = difference.Lines
	}
	if diff := cmp.Diff(expected, got); diff != "" {
		t.Errorf("the explanation differs (-expected +got):\n%s", diff)
	}
}

func TestComparePresentsExplainsMismatch(t *testing.T) {
	const staleSummary = `1 pixel of the presented image of "s" differ in (0,1)-(1,2), frame 0`
	const staleValue = "(0,1) is 0x1111, from store at step 2; expected 0x7F4B, from draw at step 3"
	const history = "the last steps that changed it: alloc at step 0, store at step 2, draw at step 3"
	staleImages := []oracle.Image{newImage(0, 0xABCD, 0x1111, 0x1D82)}
	prediction := predictTrace(t, parseTrace(t, drawThenWrite))
	for _, c := range []struct {
		name      string
		images    []oracle.Image
		transfers *oracle.Transfers
		expected  []string
	}{
		{"match", []oracle.Image{newImage(0, 0xABCD, 0x7F4B, 0x1D82)}, nil, nil},
		{"image count", nil, nil, []string{"0 images were presented; expected 1"}},
		{"image size", []oracle.Image{newImage(0, 0)}, nil, []string{`the presented image of "s" is 2x1; expected 2x2`}},
		{"unknown transfers", staleImages, nil, []string{staleSummary, staleValue, history}},
		{"a present needs no readback", staleImages, &oracle.Transfers{}, []string{staleSummary, staleValue, history}},
		{"late readback", []oracle.Image{newImage(0, 0x9E37, 0x7F4B, 0x1D82)}, &oracle.Transfers{Readbacks: []int{4, 7}, Uploads: []int{3}}, []string{
			`1 pixel of the presented image of "s" differ in (1,0)-(2,1), frame 0`,
			"(1,0) is 0x9E37, from draw at step 3; expected 0xABCD, from write at step 5",
			"no upload followed that CPU write",
			"a readback at present at step 7 came after that CPU write, and may have overwritten the value", history + ", write at step 5"}},
		{"unwritten value", []oracle.Image{newImage(0, 5, 5, 0x1D82)}, nil, []string{
			`2 pixels of the presented image of "s" differ in (0,0)-(2,2), frame 0`,
			"(1,0) is 0x0005, which no step wrote to that address; expected 0xABCD, from write at step 5", history + ", write at step 5"}},
	} {
		t.Run(c.name, func(t *testing.T) { assertLines(t, prediction.ComparePresents(c.images, c.transfers), c.expected) })
	}
}

func TestDifferenceMarksDifferingPixels(t *testing.T) {
	d := predictTrace(t, parseTrace(t, drawThenWrite)).ComparePresents([]oracle.Image{newImage(0, 5, 5, 0x1D82)}, nil)
	if expected := newImage(0, 0xFFFF, 0xFFFF, 0); d.FirstPixel != image.Pt(1, 0) || !cmp.Equal(d.Diff, expected) {
		t.Errorf("First is %v and Diff is %v; expected (1,0) and %v", d.FirstPixel, d.Diff, expected)
	}
}

func TestCompareLocatesCorruptByte(t *testing.T) {
	const note = "the harness made this read, after the script's last step and under its own Lock of each surface"
	const outside = `1 byte of buffer "m" differ outside any surface's pixels, frame 0`
	prediction := predictTrace(t, parseTrace(t, surfaceSetup+"store to=m+0 count=64 data=11"))
	memory := slices.Concat(script.Noise()[:64], slices.Repeat([]byte{0x11}, 64), script.Noise()[128:192])
	assertLines(t, prediction.Compare(0, memory, nil, nil), nil)
	formatCanary := func(offset int) string {
		value := memory[script.CanaryBytes+offset]
		return fmt.Sprintf("the canary at m%+d is 0x%02X, which no step wrote to that address; expected 0x%02X, from alloc at step 0", offset, ^value, value)
	}
	for offset, expected := range map[int][]string{
		8:  {`1 pixel of "s" differ in (0,1)-(1,2), frame 0`, "(0,1) is 0x11EE, which no step wrote to that address; expected 0x1111, from store at step 2", note},
		4:  {outside, "m+4 is 0xEE, which no step wrote to that address; expected 0x11, from store at step 2", note},
		-1: {outside, formatCanary(-1), note},
		64: {outside, formatCanary(64), note},
	} {
		corruptMemory := slices.Clone(memory)
		corruptMemory[script.CanaryBytes+offset] ^= 0xFF
		assertLines(t, prediction.Compare(0, corruptMemory, nil, nil), expected)
	}
}

func TestExplainRead(t *testing.T) {
	prediction := predictTrace(t, parseTrace(t, drawThenWrite+"; read from=m+8,2,2 count=1; read from=m+8,2,2 count=2; get-dc s; get-pixel s rect=0,1,1,2"))
	const cause = " is 0x1111, from store at step 2; expected 0x7F4B, from draw at step 3"
	const hint, history = "no readback followed that GPU write", "the last steps that changed it: alloc at step 0, store at step 2, draw at step 3"
	for _, c := range []struct {
		step      int
		got       uint32
		readbacks []int
		expected  []string
	}{
		{8, 0x1111, nil, []string{"m+8" + cause, hint, history}},
		{8, 0x1111, []int{4}, []string{"m+8" + cause, history}},
		{8, 0xF81F, nil, []string{"m+8 is 0xF81F, the colour of a GPU target that nothing has written; expected 0x7F4B, from draw at step 3", history}},
		{9, 0x1111<<5 + 0x1111, nil, []string{"that is the checksum as if draw at step 3 had not happened"}},
		{9, 0x1111, nil, nil},
		{11, 0x1111, nil, []string{"(0,1)" + cause, hint, history}},
	} {
		if got := prediction.ExplainRead(c.step, c.got, &oracle.Transfers{Readbacks: c.readbacks}); !slices.Equal(got, c.expected) {
			t.Errorf("ExplainRead of step %d returned %q; expected %q", c.step, got, c.expected)
		}
	}
}

func TestAStaleSourceIsTracedToTheWriteThatItMissed(t *testing.T) {
	prediction := predictTrace(t, parseTrace(t, surfaceSetup+"store to=m+0 count=64 data=11; alloc n count=64; create u layout=n+0,2x2,8; "+
		"store to=m+0 count=2 data=22; blt u rect=0,0,2,2 source=s; present u"))
	assertLines(t, prediction.ComparePresents([]oracle.Image{newImage(0x1111, 0x1111, 0x1111, 0x1111)}, &oracle.Transfers{}), []string{
		`1 pixel of the presented image of "u" differ in (0,0)-(1,1), frame 0`,
		"(0,0) is 0x1111, as if store at step 5 had not happened; expected 0x2222, from blt at step 6",
	})
}
