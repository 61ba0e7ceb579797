package cases

import (
	"fmt"
	"image"

	"github.com/lazysync/lazysync/script"
)

// Hazards covers classes of bug reported against real emulators and translation layers, and three read
// patterns that expose slow policies.
var Hazards = script.Family{Name: "Hazards", Cases: []script.Case{
	hostIO, skippedBarrier, lostUpload, discard, partialWrite, flip, keptPointer, overrun, overlap,
	severalPending, shape, releaseRace, failedReadback, untouchedLock, besideTexture, idle, readSparse, readScan, readShifting,
}}

// newAccessForm returns a form that draws surface a, and runs body under a Lock of a.
func newAccessForm(name string, body func(hazardFixture)) hazardForm {
	return hazardForm{name: name, eagerReadbacks: 1, lazyReadbacks: 1, frame: func(r hazardFixture) { r.drawAndLock(func() { body(r) }) }}
}

// newUntouchedForm is newAccessForm for a body that accesses no byte of surface a.
func newUntouchedForm(name string, body func(hazardFixture)) hazardForm {
	f := newAccessForm(name, body)
	f.lazyReadbacks = 0
	return f
}

var hostIO = newHazardCase("host-io",
	"The host's file I/O writes or reads a pending surface, or an empty or adjacent range.",
	"File bytes are kept and the rest is drawn; the host reads drawn pixels; an empty or adjacent range reads nothing back.",
	newAccessForm("write", func(r hazardFixture) { r.HostCopy(r.a.Add(3001), r.file, 4500) }),
	newAccessForm("read", func(r hazardFixture) { r.HostCopy(r.file.Add(1), r.a.Add(-3), 4500) }),
	newUntouchedForm("empty", func(r hazardFixture) {
		r.HostCopy(r.a.Add(3001), r.file, 0)
		r.HostCopy(r.file, r.a.Add(3001), 0)
	}),
	newUntouchedForm("adjacent", func(r hazardFixture) {
		r.HostCopy(r.a.Add(-7), r.file, 7)
		r.HostCopy(r.file.Add(100), r.b.Addr, 7)
		r.HostCopy(r.file.Add(200), r.a.Add(-9), 9)
		r.Locked(surfaceB, func() { r.HostCopy(r.b.Addr, r.file, 7) })
	}))

func newCachedLoopForm(path script.Path) hazardForm {
	return hazardForm{name: "cached-" + path.String(), eagerReadbacks: 2, lazyReadbacks: 2, frame: func(r hazardFixture) {
		for range 2 {
			r.drawAndLock(func() { r.Via(path).Read(r.Pixels(surfaceA, 0, 9), 500) })
		}
	}}
}

var skippedBarrier = newHazardCase("skipped-barrier",
	"Pending pixels are read by something other than a plain load: a Blt, a texture, a loop that was cached before the draw, BitBlt, a bulk copy.",
	"The reader sees the newest pixels; a Blt onto itself reads its source first.",
	hazardForm{name: "blt", eagerReadbacks: 1, lazyReadbacks: 1, frame: func(r hazardFixture) {
		r.Draw(surfaceA)
		r.Draw(surfaceB)
		r.Blt(surfaceB, lowerRect, surfaceA, upperRect.Min)
		r.readLocked(surfaceB)
	}},
	hazardForm{name: "self-blt", eagerReadbacks: 1, lazyReadbacks: 1, frame: func(r hazardFixture) {
		r.Draw(surfaceA)
		r.Blt(surfaceA, image.Rect(3, 2, 90, 40), surfaceA, image.Point{})
		r.Blt(surfaceA, image.Rect(0, 0, 90, 40), surfaceA, image.Pt(5, 7))
		r.readLocked(surfaceA)
	}},
	hazardForm{name: "texture", eagerReadbacks: 1, lazyReadbacks: 1, frame: func(r hazardFixture) {
		r.Draw(surfaceA)
		r.DrawRect(surfaceB, lowerRect, surfaceA)
		r.readLocked(surfaceB)
	}},
	newCachedLoopForm(script.PathUop), newCachedLoopForm(script.PathFolded),
	hazardForm{name: "bit-blt", eagerReadbacks: 1, lazyReadbacks: 1, frame: func(r hazardFixture) {
		r.Draw(surfaceA)
		r.WithDC(surfaceA, func() {
			r.WithDC(surfaceB, func() { r.Do(script.Op{Kind: script.BitBlt, Name: surfaceB, Rect: lowerRect, Source: surfaceA}) })
			r.Do(script.Op{Kind: script.BitBlt, Name: surfaceA, Rect: image.Rect(3, 2, 90, 40), Source: surfaceA})
			r.Do(script.Op{Kind: script.BitBlt, Name: surfaceA, Rect: image.Rect(0, 0, 90, 40), Source: surfaceA, Origin: image.Pt(5, 7)})
		})
	}},
	newAccessForm("bulk", func(r hazardFixture) { r.Copy(r.file, r.a.Add(-600), 601) }))

// newWriteThenDrawForm returns a form that calls write under a Lock of surface a, and then draws lowerRect.
func newWriteThenDrawForm(name string, write func(hazardFixture)) hazardForm {
	f := newAccessForm(name, write)
	writeLocked := f.frame
	f.frame = func(r hazardFixture) {
		writeLocked(r)
		r.DrawRect(surfaceA, lowerRect, "")
	}
	return f
}

var lostUpload = newHazardCase("lost-upload",
	"The CPU writes a surface, which the GPU then draws on, samples, copies or presents again, or which the CPU changes again while its upload is in flight.",
	"The write is visible to the GPU and the CPU, and a later write does not reach an earlier draw.",
	newWriteThenDrawForm("pixel", func(r hazardFixture) { r.Write(r.Pixels(surfaceA, 7, 7), 1) }),
	newWriteThenDrawForm("bulk", func(r hazardFixture) { r.Copy(r.a.Pixel(90, 3), r.file, 700) }),
	newWriteThenDrawForm("column", func(r hazardFixture) { r.Write(r.a.Pixel(r.a.Width-1, 0).Every(2, 9*r.a.Pitch-22), 6) }),
	newWriteThenDrawForm("read-own", func(r hazardFixture) {
		r.writeFirstRow(surfaceA, upperRect)
		r.readFirstRow(upperRect)
	}),
	hazardForm{name: "gdi", eagerReadbacks: 1, lazyReadbacks: 1, frame: func(r hazardFixture) {
		r.Draw(surfaceA)
		r.WithDC(surfaceA, func() { r.Do(script.Op{Kind: script.FillRect, Name: surfaceA, Rect: upperRect, Value: r.Seed()}) })
		r.DrawRect(surfaceA, lowerRect, "")
	}},
	hazardForm{name: "after-present", eagerReadbacks: 1, lazyReadbacks: 1, frame: func(r hazardFixture) {
		r.drawAndLock(func() { r.readFirstRow(lowerRect) })
		r.Present(surfaceA)
		r.Locked(surfaceA, func() { r.writeFirstRow(surfaceA, upperRect) })
	}},
	hazardForm{name: "in-flight", frame: func(r hazardFixture) {
		for _, rect := range []image.Rectangle{upperRect, lowerRect} {
			r.Locked(surfaceA, func() { r.Write(r.Pixels(surfaceA, 0, 0), 3*r.a.Width) })
			r.DrawRect(surfaceB, rect, surfaceA)
		}
		r.Locked(surfaceA, func() { r.Write(r.Pixels(surfaceA, 0, 0), 3*r.a.Width) })
		r.Blt(surfaceB, image.Rect(0, 20, 80, 25), surfaceA, image.Point{})
	}})

var discard = newHazardCase("discard",
	"The CPU overwrites all of a pending surface, at once or row by row, or all but a few bytes, or one half.",
	"Overwritten bytes hold the CPU's values, and all other bytes hold the drawn pixels.",
	markWritesOnly(newWriteThenDrawForm("all", func(r hazardFixture) { r.Fill(r.a.Packed(2), r.a.Bytes()/2) })),
	markWritesOnly(newAccessForm("and-more", func(r hazardFixture) {
		r.Fill(r.a.Add(-7).Packed(1), r.a.Bytes()+7)
		r.readFirstRow(lowerRect)
	})),
	markWritesOnly(newAccessForm("rows", func(r hazardFixture) { r.fillRows(r.a.Width) })),
	newAccessForm("all-but-a-column", func(r hazardFixture) { r.fillRows(r.a.Width - 1) }),
	newWriteThenDrawForm("all-but-a-pixel", func(r hazardFixture) { r.Fill(r.a.Packed(2), r.a.Bytes()/2-1) }),
	newWriteThenDrawForm("all-but-one", func(r hazardFixture) { r.Fill(r.a.Packed(1), r.a.Bytes()-1) }),
	markWritesOnly(newWriteThenDrawForm("half", func(r hazardFixture) { r.Copy(r.a.Add(r.a.Bytes()/4), r.file, r.a.Bytes()/2) })))

// fillRows fills the given number of pixels at the start of each row of surface a, and then reads one column.
func (r hazardFixture) fillRows(pixels int) {
	for y := range hazardHeight {
		r.Fill(r.Pixels(surfaceA, 0, y), pixels)
	}
	r.readColumn(r.a)
}

// markWritesOnly returns f with an expected readback count of 0 under the masked policy.
func markWritesOnly(f hazardForm) hazardForm {
	f.writesOnly = true
	return f
}

var partialWrite = newHazardCase("partial",
	"The CPU writes one byte of a pixel, or scattered pixels, or one part while the same or another thread reads another; or the GPU draws only parts.",
	"Bytes that the CPU did not write hold drawn pixels, and bytes that the GPU did not draw are unchanged.",
	newAccessForm("byte", func(r hazardFixture) {
		r.Write(r.a.Pixel(9, 9).Packed(1), 1)
		r.Write(r.a.Pixel(r.a.Width-1, hazardHeight-1).Add(1).Packed(1), 1)
	}),
	markWritesOnly(hazardForm{name: "scattered", eagerReadbacks: 2, lazyReadbacks: 2, frame: func(r hazardFixture) {
		for _, stride := range []int{14, 2*r.a.Pitch + 6} {
			r.drawAndLock(func() {
				r.Write(r.a.Pixel(3, 1).Every(2, stride), 20)
				r.Write(r.a.Pixel(4, 1).Every(4, stride), 20)
			})
			r.Present(surfaceA)
		}
	}}),
	markWritesOnly(hazardForm{name: "rewritten", eagerReadbacks: 2, lazyReadbacks: 2, frame: func(r hazardFixture) {
		for _, rect := range []image.Rectangle{upperRect, lowerRect} {
			r.drawAndLock(func() { r.writeFirstRow(surfaceA, upperRect) })
			r.Blt(surfaceB, rect, surfaceA, upperRect.Min)
		}
	}}),
	hazardForm{name: "while-read", eagerReadbacks: 1, lazyReadbacks: 1, setup: func(r hazardFixture) { r.spawnHelper(1) }, frame: func(r hazardFixture) {
		h := r.getHelper(1)
		r.drawAndLock(func() {
			h.runConcurrently(func() { h.Read(h.Pixels(surfaceA, 0, hazardHeight-1), 1) }, func() { r.Write(r.a.Every(2, r.a.Pitch), hazardHeight-1) })
		})
	}},
	newAccessForm("two-parts", func(r hazardFixture) {
		r.readFirstRow(upperRect)
		r.writeFirstRow(surfaceA, upperRect)
		r.readFirstRow(lowerRect)
	}),
	hazardForm{name: "drawn-parts", eagerReadbacks: 4, lazyReadbacks: 4, frame: func(r hazardFixture) {
		// Read the first and the last pixel of the rectangles' bounding box, in both draw orders.
		for i, p := range []image.Point{upperRect.Min, upperRect.Min, lowerRect.Max.Sub(image.Pt(1, 1)), lowerRect.Max.Sub(image.Pt(1, 1))} {
			rects := []image.Rectangle{upperRect, lowerRect}
			r.DrawRect(surfaceA, rects[i%2], "")
			r.DrawRect(surfaceA, rects[1-i%2], "")
			r.Locked(surfaceA, func() { r.Read(r.Pixels(surfaceA, p.X, p.Y), 1) })
		}
	}})

var flip = newHazardCase("flip",
	"The back buffer of a chain of two or three, or of three with different pitches, is drawn, flipped and drawn again.",
	"Each surface has the pixels that were drawn into its current memory.",
	hazardForm{name: "two", eagerReadbacks: 2, lazyReadbacks: 2, frame: func(r hazardFixture) {
		r.Draw(surfaceB)
		r.Flip(surfaceA, surfaceB)
		r.Draw(surfaceB)
		r.readLocked(surfaceA)
		r.Locked(surfaceB, func() { r.writeFirstRow(surfaceB, upperRect) })
		r.Flip(surfaceA, surfaceB)
	}},
	newTripleBufferForm("three", 0), newTripleBufferForm("pitches", 56))

// newTripleBufferForm returns a form that rotates surfaces a, b and c. The pitch of c is larger by padding bytes.
func newTripleBufferForm(name string, padding int) hazardForm {
	return hazardForm{name: name, eagerReadbacks: 3, lazyReadbacks: 3,
		setup: func(r hazardFixture) {
			c, offset := r.a, r.selectByAlignment(0, 6)
			c.Pitch += padding
			c.Addr = r.Alloc("c", script.MemoryDIB, offset+c.Bytes()).Add(offset)
			r.Create("c", c)
		},
		frame: func(r hazardFixture) {
			for range 3 {
				r.Draw(surfaceB)
				r.Flip(surfaceA, surfaceB)
				r.Flip(surfaceB, "c")
				r.Present(surfaceA)
				r.Locked(surfaceA, func() { r.writeFirstRow(surfaceA, upperRect) })
			}
		}}
}

// newAfterUnlockForm returns a form that draws, locks and unlocks surface a, and then runs body.
func newAfterUnlockForm(name string, body func(hazardFixture)) hazardForm {
	return hazardForm{name: name, eagerReadbacks: 1, lazyReadbacks: 1, frame: func(r hazardFixture) {
		r.drawAndLock(nil)
		body(r)
	}}
}

var keptPointer = newHazardCase("kept-pointer",
	"The guest reads or writes through a Lock's pointer after Unlock, after a present too, or between two draws that sample it.",
	"The guest reads drawn pixels, and its writes are preserved.",
	newAfterUnlockForm("read", func(r hazardFixture) { r.readFirstRow(lowerRect) }),
	newAfterUnlockForm("write", func(r hazardFixture) { r.writeFirstRow(surfaceA, lowerRect) }),
	newAfterUnlockForm("write-twice", func(r hazardFixture) {
		r.writeFirstRow(surfaceA, lowerRect)
		r.Present(surfaceA)
		r.writeFirstRow(surfaceA, lowerRect)
	}),
	newAfterUnlockForm("between-draws", func(r hazardFixture) {
		for _, rect := range []image.Rectangle{upperRect, lowerRect} {
			r.Write(r.Pixels(surfaceA, 0, 0), 9)
			r.DrawRect(surfaceB, rect, surfaceA)
		}
	}))

func newOverrunForm(name string, body func(hazardFixture)) hazardForm {
	return hazardForm{name: name, eagerReadbacks: 2, lazyReadbacks: 2, frame: func(r hazardFixture) { r.drawAndLockBoth(func() { body(r) }) }}
}

var overrun = newHazardCase("overrun",
	"With two adjacent surfaces drawn and locked, an access runs past the end of one into the other.",
	"The access sees the second surface's drawn pixels: synchronisation is by address.",
	newOverrunForm("read", func(r hazardFixture) { r.Read(r.b.Add(-1).Packed(4), 1) }),
	newOverrunForm("write", func(r hazardFixture) { r.Write(r.b.Add(-3).Packed(4), 1) }),
	newOverrunForm("loop", func(r hazardFixture) { r.Read(r.b.Add(-600).Packed(2), 600) }),
	newOverrunForm("write-loop", func(r hazardFixture) { r.Write(r.b.Add(-600).Packed(2), 600) }),
	newOverrunForm("bulk", func(r hazardFixture) { r.Fill(r.b.Add(-600).Packed(4), 300) }))

// newOverlapForm returns a form with a third surface, at getLayout, that overlaps the memory of surface a.
func newOverlapForm(name string, getLayout func(hazardFixture) script.Layout) hazardForm {
	const overlapping = "over"
	return hazardForm{name: name, eagerReadbacks: 1, lazyReadbacks: 1, setup: func(r hazardFixture) { r.Create(overlapping, getLayout(r)) }, frame: func(r hazardFixture) {
		r.Draw(surfaceA)
		r.Draw(overlapping)
		for range 2 {
			r.Locked(surfaceA, func() { r.readLocked(overlapping) })
			r.Present(surfaceA)
		}
		r.Locked(surfaceA, func() { r.Locked(overlapping, func() { r.writeFirstRow(overlapping, upperRect) }) })
		r.Present(overlapping)
		r.DrawRect(surfaceA, image.Rect(0, 47, 9, 48), overlapping)
		r.Present(overlapping)
	}}
}

var overlap = newHazardCase("overlap",
	"Two surfaces over the same memory, or part of it with another pitch, are drawn in turn.",
	"The later draw takes precedence, before and after any further sync.",
	newOverlapForm("same", func(r hazardFixture) script.Layout { return r.a }),
	newOverlapForm("shifted", func(r hazardFixture) script.Layout {
		return script.Layout{Addr: r.a.Add(r.selectByAlignment(script.PageSize, 702)), Width: 61, Height: 30, Pitch: 128}
	}))

const manySurfaceCount = 70

var severalPending = newHazardCase("several-pending",
	"Two surfaces, or 70, are drawn, and only one is locked and read.",
	"One readback serves that read, and the others stay pending and correct.",
	hazardForm{name: "two", eagerReadbacks: 1, lazyReadbacks: 1, frame: func(r hazardFixture) {
		r.Draw(surfaceA)
		r.Draw(surfaceB)
		r.Locked(surfaceA, func() { r.Read(r.b.Add(-2).Packed(2), 1) })
	}},
	hazardForm{name: "many", eagerReadbacks: 1, lazyReadbacks: 1,
		setup: func(r hazardFixture) {
			spacing := r.selectByAlignment(script.PageSize, 72)
			memory := r.Alloc("many", script.MemoryDIB, spacing*manySurfaceCount)
			for i := range manySurfaceCount {
				r.Create(fmt.Sprint("m", i), script.Layout{Addr: memory.Add(spacing * i), Width: 6, Height: 6, Pitch: 12})
			}
		},
		frame: func(r hazardFixture) {
			for i := range manySurfaceCount {
				r.Draw(fmt.Sprint("m", i))
			}
			r.readLocked("m33")
		}})

var shape = newHazardCase("shape",
	"A rectangle is locked and written; or a surface's pitch is wider than its rows.",
	"The write starts at the rectangle's origin, and the padding and canaries are as the CPU left them.",
	hazardForm{name: "rectangle", eagerReadbacks: 1, lazyReadbacks: 1, frame: func(r hazardFixture) {
		r.Draw(surfaceA)
		r.Do(script.Op{Kind: script.Lock, Name: surfaceA, Rect: lowerRect})
		r.writeFirstRow(surfaceA, lowerRect)
		r.Call(script.Unlock, surfaceA)
	}},
	hazardForm{name: "padded", eagerReadbacks: 1, lazyReadbacks: 1,
		setup: func(r hazardFixture) {
			r.Create("padded", script.Layout{Addr: r.Alloc("padded", script.MemoryDIB, 12000).Add(r.selectByAlignment(0, 2)), Width: 33, Height: 20, Pitch: 600})
		},
		frame: func(r hazardFixture) {
			l := r.Layout("padded")
			r.Draw("padded")
			r.Locked("padded", func() {
				r.Write(l.Pixel(l.Width, 0).Every(2, l.Pitch), l.Height-1)
				r.Write(l.Pixel(l.Width+150, 4).Packed(4), 80)
			})
			r.Present("padded")
		}})

// newReleaseRaceForm returns a form in which the main thread releases a wrapper of surface a while two helpers read a.
func newReleaseRaceForm(name, drawnSurface string) hazardForm {
	const wrapper = "wrapper"
	return hazardForm{name: name, eagerReadbacks: 1, lazyReadbacks: 1,
		setup: func(r hazardFixture) {
			r.spawnHelper(1)
			r.spawnHelper(2)
		},
		frame: func(r hazardFixture) {
			readers := []helper{r.getHelper(1), r.getHelper(2)}
			r.Create(wrapper, r.a)
			r.Draw(drawnSurface)
			r.Locked(wrapper, nil)
			r.Locked(surfaceA, func() {
				for _, h := range readers {
					h.wake()
					h.Do(script.Op{Kind: script.Read, From: h.Pixels(surfaceA, 0, 20), Count: r.a.Width, Contended: true})
				}
				r.Call(script.Release, wrapper)
				for _, h := range readers {
					h.signalDone()
				}
				r.writeFirstRow(surfaceA, lowerRect)
			})
		}}
}

var releaseRace = newHazardCase("release-race",
	"Two threads wait on a surface's readback while a third releases another wrapper of its memory.",
	"No trap, both read drawn pixels, and nothing is written late.",
	newReleaseRaceForm("idle-wrapper", surfaceA), newReleaseRaceForm("drawn-wrapper", "wrapper"))

func newFailedReadbackForm(path script.Path) hazardForm {
	return hazardForm{name: path.String(), eagerReadbacks: 2, lazyReadbacks: 2, frame: func(r hazardFixture) {
		r.Draw(surfaceA)
		r.Do(script.Op{Kind: script.ReadFailing, Name: surfaceA, From: r.Pixels(surfaceA, 20, 20), Count: 1, Path: path})
		r.readLocked(surfaceA)
	}}
}

var failedReadback = newHazardCase("failed-readback",
	"The GPU reports a failure for the readback that a read needs, on each path; later readbacks succeed.",
	"The guest sees an error, at the Lock or at the touch, and never stale bytes; the next Lock gives the drawn pixels.",
	newFailedReadbackForm(script.PathDirect), newFailedReadbackForm(script.PathInterp), newFailedReadbackForm(script.PathUop), newFailedReadbackForm(script.PathFolded))
