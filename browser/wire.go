package browser

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"slices"

	"github.com/lazysync/lazysync/internal/abi"
)

// A message is a 32-bit JSON length, the JSON, and then the blobs whose lengths the JSON lists. In a reply, a length
// of -n refers to the nth most recent large blob.
type header struct {
	Value any
	Blobs []int
}

func encodeMessage(value any, blobs [][]byte) ([]byte, error) {
	h := header{Value: value, Blobs: []int{}}
	for _, blob := range blobs {
		h.Blobs = append(h.Blobs, len(blob))
	}
	text, err := json.Marshal(h)
	return slices.Concat(binary.LittleEndian.AppendUint32(nil, uint32(len(text))), text, slices.Concat(blobs...)), err
}

var errMalformedReply = errors.New("the page's reply is malformed")

// A decoder reads one page's replies, in order.
type decoder struct {
	blobCache [][]byte // most recent first
}

func (d *decoder) decode(message []byte) (value json.RawMessage, blobs [][]byte, err error) {
	readBytes := func(n int) []byte {
		if n < 0 || n > len(message) {
			err = errMalformedReply
			return make([]byte, 4)
		}
		prefix := message[:n:n]
		message = message[n:]
		return prefix
	}
	h := header{Value: &value}
	if json.Unmarshal(readBytes(int(binary.LittleEndian.Uint32(readBytes(4)))), &h) != nil {
		return nil, nil, errMalformedReply
	}
	for _, length := range h.Blobs {
		if length < 0 && -length <= len(d.blobCache) {
			blobs = append(blobs, d.blobCache[-length-1])
			continue
		}
		blob := readBytes(length)
		if blobs = append(blobs, blob); length >= abi.MinCachedBlobBytes {
			d.blobCache = append([][]byte{blob}, d.blobCache[:min(len(d.blobCache), abi.BlobCacheSize-1)]...)
		}
	}
	return value, blobs, err
}
