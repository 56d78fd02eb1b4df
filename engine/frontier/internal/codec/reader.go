package codec

import (
	"encoding/binary"
	"errors"
)

var errDamaged = errors.New("a stored request is damaged, or was written by a newer version")

func appendBytes[B string | []byte](dst []byte, b B) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}

// A reader gives zero values once its data has proved damaged, so that its user checks once, at the end.
type reader struct {
	data    []byte
	damaged bool
}

func (r *reader) take(n uint64) []byte {
	if r.damaged = r.damaged || n > uint64(len(r.data)); r.damaged {
		return nil
	}
	taken := r.data[:n]
	r.data = r.data[n:]
	return taken
}

func (r *reader) bytes() []byte { return r.take(r.uint()) }

func (r *reader) uint() uint64 {
	v, n := binary.Uvarint(r.data)
	if r.damaged = r.damaged || n <= 0; r.damaged {
		return 0
	}
	r.data = r.data[n:]
	return v
}

// int undoes the zig-zag of [binary.AppendVarint].
func (r *reader) int() int64 {
	v := r.uint()
	return int64(v>>1) ^ -int64(v&1)
}

// count reads the length of a list, each of whose elements takes at least a byte.
func (r *reader) count() int {
	n := r.uint()
	if r.damaged = r.damaged || n > uint64(len(r.data)); r.damaged {
		return 0
	}
	return int(n)
}

func (r *reader) end() error {
	if r.damaged || len(r.data) > 0 {
		return errDamaged
	}
	return nil
}
