package oracle

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/color"
)

// An Image is an [image.Image] of RGB565 pixels with no padding, top row first.
type Image struct {
	Size   image.Point
	Pixels []byte
}

func (p Image) pixel(x, y int) uint16 {
	return binary.LittleEndian.Uint16(p.Pixels[2*(y*p.Size.X+x):])
}

func (p Image) equal(o Image) bool { return p.Size == o.Size && bytes.Equal(p.Pixels, o.Pixels) }

// ColorModel implements [image.Image].
func (p Image) ColorModel() color.Model { return color.RGBAModel }

// Bounds implements [image.Image].
func (p Image) Bounds() image.Rectangle { return image.Rectangle{Max: p.Size} }

// At implements [image.Image].
func (p Image) At(x, y int) color.Color {
	v := int(p.pixel(x, y))
	return color.RGBA{uint8(v >> 11 * 255 / 31), uint8(v >> 5 & 63 * 255 / 63), uint8(v & 31 * 255 / 31), 255}
}

// A pixelDiff describes the differing pixels of two images of equal size.
type pixelDiff struct {
	mask       Image // white on black
	pixelCount int
	first      image.Point
	bounds     image.Rectangle
}

func diffPixels(expected, got Image) pixelDiff {
	d := pixelDiff{mask: Image{expected.Size, make([]byte, len(expected.Pixels))}}
	for y := range expected.Size.Y {
		for x := range expected.Size.X {
			if expected.pixel(x, y) == got.pixel(x, y) {
				continue
			}
			if d.pixelCount++; d.pixelCount == 1 {
				d.first = image.Pt(x, y)
			}
			d.bounds = d.bounds.Union(image.Rect(x, y, x+1, y+1))
			binary.LittleEndian.PutUint16(d.mask.Pixels[2*(y*expected.Size.X+x):], 0xFFFF)
		}
	}
	return d
}
