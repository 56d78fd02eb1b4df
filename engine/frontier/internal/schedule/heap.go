package schedule

import (
	"bytes"
	"encoding/binary"
)

// heap is a queue in memory. Each element is one string, to cost one allocation and one header: the key, where the
// queue's name was cut out of the record (plus one, or 0), and the rest of the record.
type heap struct {
	name     []byte
	elements []string
}

// InMemory returns a queue that is not durable.
func InMemory(name string) Queue { return &heap{name: []byte(name)} }

func (h *heap) Put(key Key, record []byte) {
	before, after, found := bytes.Cut(record, h.name)
	var cut uint64
	if found {
		cut = uint64(len(before)) + 1
	}
	element := string(key) + string(binary.AppendUvarint(make([]byte, 0, 10), cut)) + string(before) + string(after)

	i := len(h.elements)
	h.elements = append(h.elements, "")
	for ; i > 0 && element < h.elements[(i-1)/2]; i = (i - 1) / 2 {
		h.elements[i] = h.elements[(i-1)/2]
	}
	h.elements[i] = element
}

func (h *heap) First() Key {
	if len(h.elements) == 0 {
		return ""
	}
	key, _ := CutKey(h.elements[0])
	return key
}

func (h *heap) Take(dst []byte) ([]byte, error) {
	_, rest := CutKey(h.pop())
	cut, n := binary.Uvarint([]byte(rest[:min(len(rest), binary.MaxVarintLen64)]))
	if rest = rest[n:]; cut > 0 {
		dst, rest = append(append(dst, rest[:cut-1]...), h.name...), rest[cut-1:]
	}
	return append(dst, rest...), nil
}

func (h *heap) Remove(Key) {}

func (h *heap) pop() string {
	e, last := h.elements, len(h.elements)-1
	top, i := e[0], 0
	for child := 1; child < last; i, child = child, 2*child+1 {
		if child+1 < last && e[child+1] < e[child] {
			child++
		}
		if e[last] < e[child] {
			break
		}
		e[i] = e[child]
	}
	e[i] = e[last]
	e[last], h.elements = "", e[:last]
	return top
}
