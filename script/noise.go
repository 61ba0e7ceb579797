package script

import (
	"math/rand/v2"
	"sync"
)

// CanaryBytes is the number of canary bytes on each side of a buffer. No operation may change them.
const CanaryBytes = 64

// Noise returns the pseudorandom bytes that fill a new buffer and its canaries, repeated from index Op.Value.
// The length is prime, so that rows and pages start with different bytes. The caller must not modify the
// slice.
var Noise = sync.OnceValue(func() []byte {
	noise := make([]byte, 4099)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // ChaCha8.Read never fails
	return noise
})
