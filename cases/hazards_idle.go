package cases

import (
	"github.com/lazysync/lazysync/script"
)

// newUntouchedLockForm returns a form that draws surface a, locks it with no access, and then runs use.
func newUntouchedLockForm(name string, use func(hazardFixture)) hazardForm {
	return hazardForm{name: name, eagerReadbacks: 1, frame: func(r hazardFixture) {
		r.drawAndLock(func() {})
		use(r)
	}}
}

var untouchedLock = newHazardCase("untouched-lock",
	"A pending surface is locked and not accessed. Then the GPU writes or reads it.",
	"The pixels are right, and no lazy policy needs a readback.",
	newUntouchedLockForm("blt-to", func(r hazardFixture) { r.Blt(surfaceA, lowerRect, surfaceB, upperRect.Min) }),
	newUntouchedLockForm("blt-from", func(r hazardFixture) { r.Blt(surfaceB, lowerRect, surfaceA, upperRect.Min) }),
	newUntouchedLockForm("draw", func(r hazardFixture) { r.DrawRect(surfaceA, lowerRect, surfaceB) }),
	newUntouchedLockForm("texture", func(r hazardFixture) { r.DrawRect(surfaceB, lowerRect, surfaceA) }),
	newUntouchedLockForm("flip", func(r hazardFixture) {
		for range 2 {
			r.Do(script.Op{Kind: script.Flip, Name: surfaceA, Source: surfaceB})
		}
	}))

// newBesideTextureForm returns a form in which write changes the four bytes before surface a, between two uses of a as a texture.
func newBesideTextureForm(name string, write func(r hazardFixture, to script.Addr)) hazardForm {
	return hazardForm{name: name, frame: func(r hazardFixture) {
		r.DrawRect(surfaceB, upperRect, surfaceA)
		write(r, r.a.Add(-4))
		r.DrawRect(surfaceB, lowerRect, surfaceA)
	}}
}

var besideTexture = newHazardCase("beside-texture",
	"Between two uses of a texture, the bytes just before it are written.",
	"The pixels and the bytes are right. No transfer is needed, so a gate fails a build that adds one.",
	func() (forms []hazardForm) {
		for _, path := range script.Paths {
			forms = append(forms, newBesideTextureForm(path.String(), func(r hazardFixture, to script.Addr) { r.Via(path).Write(to.Packed(2), 2) }))
		}
		return append(forms,
			newBesideTextureForm("copy", func(r hazardFixture, to script.Addr) {
				r.Do(script.Op{Kind: script.Copy, To: to.Packed(1), From: r.file.Packed(1), Count: 4})
			}),
			newBesideTextureForm("host", func(r hazardFixture, to script.Addr) { r.HostCopy(to, r.file, 4) }))
	}()...)

// useAfterIdleFrames leaves surface a pending and surface b a texture, and uses each again after frameCount presents of another surface.
func (r hazardFixture) useAfterIdleFrames(frameCount int) {
	const screen = "screen"
	r.Draw(surfaceA)
	r.DrawRect(screen, upperRect, surfaceB)
	r.Do(script.Op{Kind: script.Present, Name: screen, Count: frameCount})
	r.readLocked(surfaceA)
	r.DrawRect(screen, lowerRect, surfaceB)
	r.Locked(surfaceB, func() { r.writeFirstRow(surfaceB, upperRect) })
	r.DrawRect(screen, upperRect, surfaceB)
	r.Present(screen)
}

func (r hazardFixture) createScreen() {
	l := r.a
	l.Addr = r.Alloc("screen", script.MemoryDIB, l.Bytes())
	r.Create("screen", l)
}

var idle = newHazardCase("idle",
	"A pending surface and a texture go unused for 8 or 1,024 presents. Both are then used, and the texture is changed.",
	"Both keep their pixels, and the late change is seen.",
	hazardForm{name: "short", eagerReadbacks: 1, lazyReadbacks: 1, setup: hazardFixture.createScreen, frame: func(r hazardFixture) { r.useAfterIdleFrames(8) }},
	hazardForm{name: "long", frame: func(r hazardFixture) { r.Draw(surfaceA) }, setup: func(r hazardFixture) {
		r.createScreen()
		r.useAfterIdleFrames(1024)
	}})
