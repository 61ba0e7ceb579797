package cases

import (
	"image"

	"github.com/lazysync/lazysync/script"
)

// GDI accesses surfaces through device contexts. Windows rejects a Lock while a DC is acquired, so an artifact
// may either reject the retained cases or produce the expected result.
var GDI = script.Family{Name: "GDI", Cases: []script.Case{
	{
		Name: "gdi-normal", Build: newNormalDCBuild(newPixelPainter),
		Doc:    "Draw, GetDC, a FillRect and a SetPixel for each pixel of the HUD, ReleaseDC, present.",
		Oracle: "The HUD is drawn over this frame's background.",
	},
	{
		Name: "gdi-blit-normal", Build: newNormalDCBuild(newSpritePainter),
		Doc:    "The same, with one BitBlt of a sprite.",
		Oracle: "The sprite is drawn over this frame's background.",
	},
	{
		Name: "gdi-text", Build: newNormalDCBuild(newTextPainter),
		Doc:    "The same, with a line of text in a font that the case supplies.",
		Oracle: "This frame's background shows between the glyphs' pixels.",
	},
	{
		Name: "gdi-retained", Build: newRetainedDCBuild(oneReadback, newReadingPainter),
		Doc:    "A DC taken before the draws is used under a later Lock: GetPixel, then SetPixel.",
		Oracle: "GetPixel sees this frame's pixels, and the HUD is preserved.",
	},
	{
		Name: "gdi-retained-write", Build: newRetainedDCBuild(oneReadbackWritesOnly, newPixelPainter),
		Doc:    "The same, with writes only.",
		Oracle: "No later readback overwrites the HUD.",
	},
	{
		Name: "gdi-blit-retained", Build: newRetainedDCBuild(oneReadbackWritesOnly, newSpritePainter),
		Doc:    "The same, with one BitBlt.",
		Oracle: "No later readback overwrites the sprite.",
	},
	{
		Name: "gdi-text-retained", Build: newRetainedDCBuild(oneReadbackWritesOnly, newTextPainter),
		Doc:    "The same, with text.",
		Oracle: "The text is preserved on this frame's background.",
	},
	{
		Name: "gdi-alias", Build: buildGDIAlias,
		Doc:    "A memory DC whose selected bitmap is the target's own DIB reads and writes it under a Lock.",
		Oracle: "The alias sees this frame's pixels, and its writes are preserved.",
	},
	{
		Name: "gdi-unrelated-dc", Build: buildGDIUnrelatedDC,
		Doc:    "The common frame, while another surface's DC is acquired and painted.",
		Oracle: "Both surfaces are correct, and the target still takes one readback: exclusion is per surface.",
	},
}}

// A painterFactory allocates resources during setup, and returns the function that paints dc in each frame.
type painterFactory func(fixture) func(dc string)

func newNormalDCBuild(newPainter painterFactory) func(*script.Builder) {
	return func(b *script.Builder) {
		f := newFixture(b)
		paint := newPainter(f)
		f.repeatFrame(oneReadbackWritesOnly, func() {
			f.drawBackground(target)
			f.WithDC(target, func() { paint(target) })
			f.Present(target)
		})
	}
}

func newRetainedDCBuild(readbacks script.Budget, newPainter painterFactory) func(*script.Builder) {
	return func(b *script.Builder) {
		f := newFixture(b)
		f.Call(script.GetDC, target)
		f.paintUnderLock(target, readbacks, newPainter(f))
	}
}

func (f fixture) paintUnderLock(dc string, readbacks script.Budget, paint func(dc string)) {
	f.repeatFrame(readbacks, func() {
		f.drawBackground(target)
		f.Locked(target, func() { paint(dc) })
		f.Present(target)
	})
}

func newPixelPainter(f fixture) func(string) {
	return func(dc string) {
		f.Timed("access", f.hudRect().Dx()*f.hudRect().Dy(), func() {
			f.Do(script.Op{Kind: script.SetPixel, Name: dc, Rect: f.hudRect(), Value: f.Seed(), Step: 0x0123})
		})
		f.Do(script.Op{Kind: script.FillRect, Name: dc, Rect: f.tileRect(6, 6), Value: f.Seed()})
	}
}

func newReadingPainter(f fixture) func(string) {
	return func(dc string) {
		f.timeFirstAccess(func() {
			f.Do(script.Op{Kind: script.GetPixel, Name: dc, Rect: image.Rect(0, 0, 1, 1).Add(f.Size.Div(2))})
		})
		newPixelPainter(f)(dc)
	}
}

func newSpritePainter(f fixture) func(string) {
	const sprite = "sprite"
	f.Do(script.Op{Kind: script.Bitmap, Name: sprite, Layout: f.Backing(sprite, f.hudRect().Max.Add(image.Pt(8, 8)))})
	return func(dc string) {
		f.Do(script.Op{Kind: script.BitBlt, Name: dc, Rect: f.hudRect(), Source: sprite, Origin: image.Pt(int(f.Seed()%8), 3)})
	}
}

// glyphs contains the bitmaps of the characters in the text. The other glyphs of the font contain noise.
var glyphs = map[byte][]byte{
	'H': {0xC6, 0xC6, 0xC6, 0xFE, 0xC6, 0xC6, 0xC6, 0x00},
	'P': {0xFC, 0xC6, 0xC6, 0xFC, 0xC0, 0xC0, 0xC0, 0x00},
	'7': {0xFE, 0x06, 0x0C, 0x18, 0x30, 0x30, 0x30, 0x00},
	'%': {0xC1, 0xC6, 0x0C, 0x18, 0x30, 0x63, 0x83, 0x01},
	' ': make([]byte, script.GlyphSide),
}

func newTextPainter(f fixture) func(string) {
	const text = "HP 7%"
	font := f.Alloc("font", script.MemoryHeap, 256*script.GlyphSide)
	for _, character := range []byte(text) {
		f.Store(font.Add(int(character)*script.GlyphSide), script.GlyphSide, glyphs[character])
	}
	count := f.hudRect().Dx() / script.GlyphSide
	line := f.Alloc("line", script.MemoryHeap, count)
	f.Store(line, count, []byte(text))
	return func(dc string) {
		f.Do(script.Op{Kind: script.Text, Name: dc, Origin: image.Pt(3, 2), From: script.Operand{Addr: line}, Count: count, Font: font, Value: f.Seed()})
	}
}

func buildGDIAlias(b *script.Builder) {
	const alias = "alias"
	f := newFixture(b)
	f.Do(script.Op{Kind: script.Bitmap, Name: alias, Layout: f.Layout(target)})
	f.paintUnderLock(alias, oneReadback, newReadingPainter(f))
}

func buildGDIUnrelatedDC(b *script.Builder) {
	f := newFixture(b)
	f.Call(script.GetDC, unrelatedSurface)
	f.repeatFrame(hudReadbacks, func() {
		f.Do(script.Op{Kind: script.FillRect, Name: unrelatedSurface, Rect: image.Rect(3, 5, 40, 21), Value: f.Seed()})
		f.addHUDFrame(nil)
	})
}
