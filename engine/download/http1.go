package download

import (
	"bytes"
	"cmp"
	"net"
	"slices"
	"sync/atomic"
)

// maxHead limits a response's status line and header, as Chromium does.
const maxHead = 256 << 10

// An http1Conn stands between net/http and an HTTP/1 server, and repairs the head of each response on its way in.
// It knows a head by its coming first after a request, so it never looks at a body.
type http1Conn struct {
	net.Conn
	headNext atomic.Bool
	surplus  atomic.Pointer[string] // to be cut from the next request line

	ready  []byte // repaired, or part of a body, and not yet read
	unseen []byte // came after an interim response
	err    error  // came with those bytes
}

func (c *http1Conn) NetConn() net.Conn { return c.Conn }

// expect announces a request, whose line has the given surplus before its target.
func (c *http1Conn) expect(surplus string) {
	c.headNext.Store(true)
	if surplus != "" {
		c.surplus.Store(new(surplus))
	}
}

func (c *http1Conn) Write(p []byte) (int, error) {
	surplus := c.surplus.Swap(nil)
	if surplus == nil {
		return c.Conn.Write(p)
	}
	n, err := c.Conn.Write(bytes.Replace(p, []byte(*surplus), nil, 1))
	if err == nil {
		n = len(p)
	}
	return n, err
}

func (c *http1Conn) Read(p []byte) (int, error) {
	if len(c.ready) == 0 {
		n, err := c.receive(p)
		// Asked only now, because net/http is already waiting in Read when a request is announced.
		if n == 0 || !c.headNext.Load() {
			return n, err
		}
		c.err = err
		if c.readHead(p[:n]) {
			return n, nil
		}
	}
	n := copy(p, c.ready)
	if c.ready = c.ready[n:]; len(c.ready) == 0 {
		c.ready = nil
	}
	return n, nil
}

func (c *http1Conn) receive(p []byte) (int, error) {
	if len(c.unseen) > 0 {
		n := copy(p, c.unseen)
		c.unseen = c.unseen[n:]
		return n, nil
	}
	if c.err != nil {
		return 0, c.err
	}
	return c.Conn.Read(p)
}

// readHead reads the rest of the head that begins with first. It reports whether first is fine as it is, as it
// nearly always is. Otherwise it leaves what is to be read in its place in c.ready.
func (c *http1Conn) readHead(first []byte) bool {
	data, end := c.completeHead(slices.Clip(first))
	if end < 0 {
		c.headNext.Store(false)
		c.ready = bytes.Clone(data) // for net/http to refuse
		return false
	}
	var scratch [2048]byte
	head := repairHead(scratch[:0], data[:end])
	rest := data[end:]
	if isInterim(head) {
		c.ready, c.unseen = bytes.Clone(head), append(bytes.Clone(rest), c.unseen...)
		return false
	}
	c.headNext.Store(false)
	if len(data) == len(first) && bytes.Equal(head, data[:end]) {
		return true
	}
	c.ready = append(bytes.Clone(head), rest...)
	return false
}

// completeHead reads on until data holds a whole head. The end is negative if none will come.
func (c *http1Conn) completeHead(data []byte) (all []byte, end int) {
	for searched := 0; ; {
		opening := data[:min(len(data), 16)] // a stray line break or two may come first
		start := len(opening) - len(bytes.TrimLeft(opening, " \t\r\n"))
		if begun := data[start:min(len(data), start+5)]; !bytes.EqualFold(begun, []byte("HTTP/")[:len(begun)]) {
			return data, -1
		}
		from := max(start, searched)
		if end := endOfHead(data[from:]); end >= 0 {
			return data, from + end
		}
		if len(data) > maxHead {
			return data, -1
		}
		searched = len(data) - 2
		data = slices.Grow(data, 4<<10)
		n, err := c.receive(data[len(data):cap(data)])
		if data, c.err = data[:len(data)+n], cmp.Or(err, c.err); n == 0 && err != nil {
			return data, -1
		}
	}
}

// endOfHead returns the position after the first empty line, or -1.
func endOfHead(data []byte) int {
	for end := 0; ; {
		length := bytes.IndexByte(data[end:], '\n')
		if length < 0 {
			return -1
		}
		end += length + 1
		if bytes.HasPrefix(data[end:], []byte("\n")) {
			return end + 1
		}
		if bytes.HasPrefix(data[end:], []byte("\r\n")) {
			return end + 2
		}
	}
}

// isInterim reports whether another head follows this repaired one, as after 103 Early Hints.
func isInterim(head []byte) bool {
	_, status, _ := bytes.Cut(head, []byte(" "))
	return bytes.HasPrefix(status, []byte("1")) && !bytes.HasPrefix(status, []byte("101"))
}
