package sampler

import (
	"bytes"
	"encoding/binary"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"
)

func TestRecordsComeWholeAroundTheRingsEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := bpfRing{consumer: make([]byte, 8), producer: make([]byte, 8), data: make([]byte, 128)}
		for _, record := range rapid.SliceOfN(rapid.SliceOfN(rapid.Byte(), 1, 64), 8, 16).Draw(t, "records") {
			written := append(binary.LittleEndian.AppendUint64(nil, uint64(len(record))), record...)
			at := position(r.producer).Load()
			for i, b := range written {
				r.data[(int(at)+i)%len(r.data)] = b
			}
			position(r.producer).Add(uint64(unix.BPF_RINGBUF_HDR_SZ+len(record)+7) &^ 7)
			var read []byte
			r.read(r.waiting(), func(whole []byte) { read = append(read, whole...) })
			if !bytes.Equal(read, record) || r.waiting() != 0 {
				t.Fatalf("read %v at %d, want %v", read, at, record)
			}
		}
	})
}
