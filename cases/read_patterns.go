package cases

import "github.com/lazysync/lazysync/script"

// These cases detect a partial-readback policy that splits one GPU stall into many.
var (
	readSparse = newReadPatternCase("read-sparse", "64 pixels are read, spread over a freshly drawn target.", readSparsePixels)
	readScan   = newReadPatternCase("read-scan", "All of a freshly drawn target is read, top to bottom.", readAllPixels)

	readShifting = newReadPatternCase("read-shifting", "Frames that read 64 pixels alternate with frames that read every pixel.", readSparsePixels, readAllPixels)
)

// newReadPatternCase returns a case whose cycle has cycleFrames frames for each function in readers.
func newReadPatternCase(name, doc string, readers ...func(*script.Builder, script.Layout)) script.Case {
	return script.Case{Name: name, Doc: doc, Oracle: "Every read sees this frame's pixels, after one readback.", Build: func(b *script.Builder) {
		l := b.Layout(b.Surface(target, b.Size))
		for _, read := range readers {
			fixture{b}.repeatFrame(oneReadback, func() {
				b.Draw(target)
				b.Locked(target, func() { read(b, l) })
			})
		}
	}}
}

func readSparsePixels(b *script.Builder, l script.Layout) {
	const readCount = 64
	b.Read(l.Every(2, l.Bytes()/readCount&^1), readCount)
}

func readAllPixels(b *script.Builder, l script.Layout) { b.Read(l.Packed(4), l.Bytes()/4) }
