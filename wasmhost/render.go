package wasmhost

import (
	"crypto/subtle"
	"encoding/binary"
	"image"
	"slices"
	"sync"

	"github.com/lazysync/lazysync/internal/abi"
	"github.com/lazysync/lazysync/oracle"
	"github.com/lazysync/lazysync/script"
)

// A command is one entry of the ring. The queue has checked its target and rectangle.
type command []byte

func (c command) word(index int) uint32 { return binary.LittleEndian.Uint32(c[4*index:]) }
func (c command) int(index int) int     { return int(c.word(index)) }

func (c command) getRectangle() image.Rectangle {
	return image.Rect(0, 0, c.int(abi.WordWidth), c.int(abi.WordHeight)).Add(image.Pt(c.int(abi.WordX), c.int(abi.WordY)))
}

type renderer struct {
	*instance
	// commandMutex orders the commands of different threads for Go, whose memory model does not cover the queue's lock.
	commandMutex   sync.Mutex
	targets        []target // by ID; a map's random seed would bias each instance's time
	presentedImage oracle.Image
	scratch        []byte
}

func (r *renderer) execute(c command) error {
	r.commandMutex.Lock()
	defer r.commandMutex.Unlock()
	targetID := c.word(abi.WordTarget)
	switch c.word(abi.WordKind) {
	case abi.CommandDraw, abi.CommandSample, abi.CommandCopy, abi.CommandUpload:
		r.targets[targetID].addChange(c.getRectangle())
	}
	switch c.word(abi.WordKind) {
	case abi.CommandCreate:
		return r.createTarget(int(targetID), image.Pt(c.int(abi.WordWidth), c.int(abi.WordHeight)))
	case abi.CommandDestroy:
		return r.resizeImage(&r.targets[targetID].Image, image.Point{})
	case abi.CommandDraw:
		r.draw(c)
	case abi.CommandSample:
		r.sample(c)
	case abi.CommandCopy:
		r.copy(c)
	case abi.CommandUpload:
		return r.upload(c)
	case abi.CommandReadback:
		memory, err := r.getGuestRows(c, abi.WordAddress, abi.WordPitch, 2)
		if err == nil {
			r.forEachRow(c, func(y int, row []byte) { copy(memory(y), row) })
		}
		return err
	case abi.CommandPresent:
		t := &r.targets[targetID]
		if err := r.resizeImage(&t.snapshot, t.Size); err != nil {
			return err
		}
		t.updateSnapshot()
		r.presentedImage = t.snapshot
	case abi.CommandScreenshot:
		r.mutex.Lock()
		defer r.mutex.Unlock()
		r.screenshots = append(r.screenshots, oracle.Image{Size: r.presentedImage.Size, Pixels: slices.Clone(r.presentedImage.Pixels)})
	}
	return nil
}

// resizeImage gives target the given size. If that differs from its current size, its pixels are undefined.
func (r *renderer) resizeImage(target *oracle.Image, size image.Point) (err error) {
	if target.Size != size {
		r.mappings.recyclePixels(target.Pixels)
		target.Size = size
		target.Pixels, err = r.mappings.allocatePixels(2 * size.X * size.Y)
	}
	return err
}

func (r *renderer) createTarget(id int, size image.Point) error {
	for len(r.targets) <= id {
		r.targets = append(r.targets, target{})
	}
	if err := r.resizeImage(&r.targets[id].Image, size); err != nil {
		return err
	}
	r.targets[id].isStale = true
	pixels := r.targets[id].Pixels
	binary.LittleEndian.PutUint16(pixels, abi.NewTargetColor)
	for filledBytes := 2; filledBytes < len(pixels); filledBytes *= 2 {
		copy(pixels[filledBytes:], pixels[:filledBytes])
	}
	return nil
}

// forEachRow calls visit for each row of the rectangle of c. y is relative to the rectangle.
func (r *renderer) forEachRow(c command, visit func(y int, row []byte)) {
	target, rowBytes := r.targets[c.word(abi.WordTarget)], 2*c.int(abi.WordWidth)
	pixels := target.Pixels[2*(c.int(abi.WordY)*target.Size.X+c.int(abi.WordX)):]
	for y := range c.int(abi.WordHeight) {
		visit(y, pixels[2*y*target.Size.X:][:rowBytes])
	}
}

// getGuestRows bounds-checks the rows of c in the artifact's memory, and returns a function that returns row y.
func (r *renderer) getGuestRows(c command, addressWord, pitchWord, pixelBytes int) (func(y int) []byte, error) {
	address, pitch, rowBytes := c.word(addressWord), c.int(pitchWord), pixelBytes*c.int(abi.WordWidth)
	bytes := uint64(c.int(abi.WordHeight)-1)*uint64(pitch) + uint64(rowBytes)
	memory, err := r.getGuestBytes(address, bytes, int32(c.word(abi.WordStep)))
	return func(y int) []byte { return memory[y*pitch:][:rowBytes] }, err
}

// copy buffers the whole source rectangle first, because the source may be the target.
func (r *renderer) copy(c command) {
	source, rowBytes := r.targets[c.word(abi.WordSource)], 2*c.int(abi.WordWidth)
	r.scratch = r.scratch[:0]
	for y := range c.int(abi.WordHeight) {
		r.scratch = append(r.scratch, source.Pixels[2*((c.int(abi.WordSourceY)+y)*source.Size.X+c.int(abi.WordSourceX)):][:rowBytes]...)
	}
	r.forEachRow(c, func(y int, row []byte) { copy(row, r.scratch[y*rowBytes:]) })
}

func (r *renderer) upload(c command) error {
	memory, err := r.getGuestRows(c, abi.WordAddress, abi.WordPitch, 2)
	if err != nil {
		return err
	}
	if c.word(abi.WordMask) == 0 {
		r.forEachRow(c, func(y int, row []byte) { copy(row, memory(y)) })
		return nil
	}
	mask, err := r.getGuestRows(c, abi.WordMask, abi.WordMaskPitch, 1)
	if err != nil {
		return err
	}
	r.forEachRow(c, func(y int, row []byte) {
		source := memory(y)
		for x, maskValue := range mask(y) {
			if maskValue != 0 {
				row[2*x], row[2*x+1] = source[2*x], source[2*x+1]
			}
		}
	})
	return nil
}

// patternTable[i] is i*PatternX, and patternIndex is the inverse. PatternX is odd, so every 16-bit value occurs in the
// first 65,536 entries, and every pattern row is a slice of patternTable.
var patternTable, patternIndex = func() (patternTable []byte, index []uint16) {
	index = make([]uint16, 1<<16)
	for i := range 1<<16 + script.MaxSide {
		patternTable = binary.LittleEndian.AppendUint16(patternTable, uint16(i*abi.PatternX))
		index[uint16(i*abi.PatternX)] = uint16(i)
	}
	return patternTable, index
}()

func (r *renderer) draw(c command) {
	seed := c.int(abi.WordSeed)
	if c.word(abi.WordTexture) == 0 {
		first := seed + c.int(abi.WordX)*abi.PatternX + c.int(abi.WordY)*abi.PatternY
		r.forEachRow(c, func(y int, row []byte) { copy(row, patternTable[2*int(patternIndex[uint16(first+y*abi.PatternY)]):]) })
		return
	}
	texture := r.targets[c.word(abi.WordTexture)]
	r.scratch = r.scratch[:0]
	for range min(texture.Size.X, c.int(abi.WordWidth)) {
		r.scratch = binary.LittleEndian.AppendUint16(r.scratch, uint16(seed))
	}
	r.forEachRow(c, func(y int, row []byte) {
		texels := texture.Pixels[2*(y%texture.Size.Y)*texture.Size.X:]
		for len(row) > 0 {
			row = row[subtle.XORBytes(row, texels, r.scratch[:min(len(r.scratch), len(row))]):]
		}
	})
}

func (r *renderer) sample(c command) {
	texture := r.targets[c.word(abi.WordTexture)]
	rowBytes := 2 * texture.Size.X
	r.forEachRow(c, func(y int, row []byte) {
		texels := texture.Pixels[(y+c.int(abi.WordTexelY))%texture.Size.Y*rowBytes:][:rowBytes]
		for row = row[copy(row, texels[2*c.int(abi.WordTexelX):]):]; len(row) > 0; {
			row = row[copy(row, texels):]
		}
	})
}
