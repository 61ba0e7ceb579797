package owncase

import (
	"testing"

	"github.com/lazysync/lazysync"
	"github.com/lazysync/lazysync/script"
)

var customFamily = script.Family{Name: "Mine", Cases: []script.Case{{Name: "cursor", Build: func(b *script.Builder) {
	screen := b.Surface("screen", b.Size)
	b.Cycle(2, func() {
		b.Expect(script.Budget{Eager: 1, Lazy: 1, Exclusive: 1})
		b.Draw(screen)
		b.Locked(screen, func() { b.Write(b.Pixels(screen, 10, 10), 16) })
		b.Present(screen)
	})
}}}}

func TestMain(m *testing.M) {
	lazysync.Main(m, lazysync.Families(customFamily), lazysync.Default("wasm", "../minimal/minimal.wasm"))
}

func TestMineCorrectness(t *testing.T) { lazysync.Correctness(t, customFamily) }
func BenchmarkMine(b *testing.B)       { lazysync.Benchmark(b, customFamily) }
