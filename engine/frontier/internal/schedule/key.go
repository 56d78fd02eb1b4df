package schedule

import (
	"encoding/binary"
	"math/bits"
)

// A Key is a request's place in a queue; keys sort as strings. It is two numbers that rank the request, then its
// serial number, which no other request has.
type Key string

func makeKey(major, minor, serial int64) Key {
	return Key(appendNumber(appendNumber(appendNumber(make([]byte, 0, 27), major), minor), serial))
}

// CutKey splits s, which starts with a key, after it.
func CutKey(s string) (Key, string) {
	_, rest := cutNumber(s)
	_, rest = cutNumber(rest)
	_, rest = cutNumber(rest)
	return Key(s[:len(s)-len(rest)]), rest
}

// SameRank reports whether two keys differ only in their serial numbers.
func (k Key) SameRank(other Key) bool {
	major, minor, _ := k.numbers()
	otherMajor, otherMinor, _ := other.numbers()
	return major == otherMajor && minor == otherMinor
}

func (k Key) numbers() (major, minor, serial int64) {
	major, rest := cutNumber(string(k))
	minor, rest = cutNumber(rest)
	serial, _ = cutNumber(rest)
	return major, minor, serial
}

// depth returns the depth of a request in a host's queue, in whichever order it was queued.
func (k Key) depth() int {
	_, minor, _ := k.numbers()
	return int(max(minor, -minor))
}

// The first byte of a number: zero+n for n within ±small, and beyond that the count of the bytes that follow.
const (
	zero  = 128
	small = 100
)

// appendNumber writes n in few bytes, such that smaller numbers sort first.
func appendNumber(dst []byte, n int64) []byte {
	if -small <= n && n <= small {
		return append(dst, byte(zero+n))
	}
	size := (bits.Len64(uint64(max(n, ^n))) + 7) / 8
	head := zero + small + size
	if n < 0 {
		head = zero - small - size
	}
	var whole [8]byte
	binary.BigEndian.PutUint64(whole[:], uint64(n))
	return append(append(dst, byte(head)), whole[8-size:]...)
}

func cutNumber(s string) (n int64, rest string) {
	head := int(s[0]) - zero
	size := max(head, -head) - small
	if size <= 0 {
		return int64(head), s[1:]
	}
	if head < 0 {
		n = -1
	}
	for i := range size {
		n = n<<8 | int64(s[1+i])
	}
	return n, s[1+size:]
}
