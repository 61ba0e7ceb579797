package wasmhost

import (
	"fmt"
	"unsafe"

	"github.com/edsrzf/mmap-go"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/lazysync/lazysync/internal/wasmbin"
	"github.com/lazysync/lazysync/script"
)

// mappings backs an instance's shared memories and GPU targets with mmap. By default wazero allocates and zeroes each
// memory's maximum size on the Go heap; a mapping commits only the pages that are accessed.
type mappings struct {
	regions []mmap.MMap
	// memories has the wasm memories that wazero has not yet allocated.
	memories [][]byte
	// isTimed gives each region the same low address bits in every instance, and huge pages. Otherwise
	// its addresses would change an instance's speed by about 2%.
	isTimed bool

	unusedPixels []byte           // the rest of the last region that allocatePixels mapped
	freePixels   map[int][][]byte // by length
}

// timedAlignment covers the address bits that a processor's caches and predictors hash.
const timedAlignment = 256 << 20

func (m *mappings) mapRegion(size int, allowsHugePages bool) ([]byte, error) {
	alignment := 1
	if m.isTimed {
		alignment = timedAlignment
	}
	mapped, err := mmap.MapRegion(nil, size+alignment, mmap.COPY, mmap.ANON, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot reserve %d MiB of memory: %w", size>>20, err)
	}
	m.regions = append(m.regions, mapped)
	aligned := mapped[-uintptr(unsafe.Pointer(&mapped[0]))%uintptr(alignment):][:size]
	if m.isTimed && allowsHugePages {
		adviseHugePages(aligned)
	}
	return aligned, nil
}

// reserve maps the wasm memories. The first is the control memory, of which few pages are accessed.
func (m *mappings) reserve(limits []wasmbin.Limits) error {
	for i, l := range limits {
		memory, err := m.mapRegion(int(l.Max)*wasmbin.PageBytes, i > 0)
		if err != nil {
			m.release()
			return err
		}
		m.memories = append(m.memories, memory)
	}
	return nil
}

// allocatePixels returns a page-aligned buffer with undefined content. Buffers have the same relative addresses in every instance.
func (m *mappings) allocatePixels(size int) (pixels []byte, err error) {
	const regionBytes = 64 << 20
	if free := m.freePixels[size]; len(free) > 0 {
		m.freePixels[size] = free[:len(free)-1]
		return free[len(free)-1], nil
	}
	alignedSize := (size + script.PageSize - 1) &^ (script.PageSize - 1)
	if len(m.unusedPixels) < alignedSize {
		if m.unusedPixels, err = m.mapRegion(max(regionBytes, alignedSize), true); err != nil {
			return nil, err
		}
	}
	pixels, m.unusedPixels = m.unusedPixels[:size:size], m.unusedPixels[alignedSize:]
	return pixels, nil
}

func (m *mappings) recyclePixels(pixels []byte) {
	m.freePixels[len(pixels)] = append(m.freePixels[len(pixels)], pixels)
}

// Allocate returns the regions in the order in which they were reserved.
func (m *mappings) Allocate(_, _ uint64) experimental.LinearMemory {
	next := m.memories[0]
	m.memories = m.memories[1:]
	return region(next)
}

func (m *mappings) release() {
	for _, region := range m.regions {
		_ = region.Unmap() // Unmap fails only for an unmapped region
	}
	m.regions = nil
}

type region []byte

func (r region) Reallocate(size uint64) []byte { return r[:size] }

// Free does nothing, because wazero calls Free when any module that imports the memory is closed.
func (r region) Free() {}
