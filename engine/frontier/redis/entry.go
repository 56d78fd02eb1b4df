package redis

import (
	"encoding/binary"
	"errors"
	"math"
	"strings"
	"time"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/engine/frontier/internal/codec"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/middleware/throttle"
	"github.com/trawl/trawl/spider"
)

// orderSize is the length of what an entry has between its host's zero byte and its body. See queue.lua.
const orderSize = 8 + 4 + 6

// place returns the bytes that sort a request into its host's queue.
func place(req *spider.Request, order frontier.Order) string {
	depth := uint32(max(req.Trail.Depth, 0))
	if order == frontier.DepthFirst {
		depth = ^depth
	}
	b := append(append(make([]byte, 0, 128), weburl.Host(req.URL)...), 0)
	b = binary.BigEndian.AppendUint64(b, uint64(req.Priority)^(1<<63-1))
	return string(binary.BigEndian.AppendUint32(b, depth))
}

// delay is relative, so that the server's clock decides when it ends.
func delay(req *spider.Request) string {
	if req.NotBefore.IsZero() {
		return "0"
	}
	return itoa(micros(time.Until(req.NotBefore)))
}

// A body is the stored form of a request, with what the job knows about it.
type body struct {
	frontier.Entry

	hasResponse bool
	deaths      uint8 // of the workers that have held it, in a row
	first, done uint64
	// note is, for a failure, its cause and detail. For a pending request it names the move that takes it to
	// another partition, if one is under way.
	note string
}

func newBody(id frontier.ID, req *spider.Request, progress frontier.Progress) body {
	return body{
		Entry: frontier.Entry{ID: id, Request: req}, hasResponse: progress.Response != nil,
		first: progress.First, done: progress.Done,
	}
}

func (b body) encode() string {
	data := append(append(make([]byte, 0, 512), b.ID[:]...), 0, b.deaths)
	if b.hasResponse {
		data[len(b.ID)] = 1
	}
	data = binary.AppendUvarint(binary.AppendUvarint(data, b.first), b.done)
	data = append(binary.AppendUvarint(data, uint64(len(b.note))), b.note...)
	return string(codec.AppendRequest(data, b.Request))
}

var errDamaged = errors.New("a stored request is damaged")

func decodeBody(stored string) (b body, err error) {
	data := []byte(stored)
	if len(data) < len(b.ID)+2 {
		return b, errDamaged
	}
	b.ID, data = frontier.ID(data), data[len(b.ID):]
	b.hasResponse, b.deaths, data = data[0] == 1, data[1], data[2:]
	var noteSize uint64
	for _, field := range []*uint64{&b.first, &b.done, &noteSize} {
		var n int
		if *field, n = binary.Uvarint(data); n <= 0 {
			return b, errDamaged
		}
		data = data[n:]
	}
	if noteSize > uint64(len(data)) {
		return b, errDamaged
	}
	b.note = string(data[:noteSize])
	b.Request, err = codec.Request(data[noteSize:])
	return b, err
}

func decodeEntry(entry string) (host string, _ body, _ error) {
	host, rest, _ := strings.Cut(entry, "\x00")
	b, err := decodeBody(rest[min(orderSize, len(rest)):])
	return strings.Clone(host), b, err
}

func encodeResponse(res *spider.Response) string {
	if res == nil {
		return ""
	}
	return string(codec.AppendResponse(nil, res))
}

// pack appends each string after its length, as the script's struct.unpack reads them.
func pack(dst []byte, parts ...string) []byte {
	for _, part := range parts {
		dst = append(binary.BigEndian.AppendUint32(dst, uint32(len(part))), part...)
	}
	return dst
}

// unpack reads what pack wrote, as far as that is whole.
func unpack(packed string) (parts []string) {
	for len(packed) >= 4 {
		end := 4 + int64(binary.BigEndian.Uint32([]byte(packed[:4])))
		if end > int64(len(packed)) {
			break
		}
		parts, packed = append(parts, packed[4:end]), packed[end:]
	}
	return parts
}

func packTally(tally frontier.Tally) string {
	packed := make([]byte, 0, 256)
	for counter, n := range tally {
		packed = pack(packed, pair(counter.Name, counter.Cause), itoa(n))
	}
	return string(packed)
}

func packPace(pace throttle.Pace) string {
	packed := binary.BigEndian.AppendUint32(make([]byte, 0, 80), uint32(min(max(pace.Slots, 1), math.MaxInt32)))
	packed = binary.BigEndian.AppendUint64(packed, uint64(micros(pace.Gap)))
	packed = binary.BigEndian.AppendUint64(packed, uint64(micros(pace.Rest)))
	return string(append(append(packed, pace.Address...), 0))
}

// pair joins a name, which has no zero byte, and any text.
func pair(name, text string) string { return name + "\x00" + text }

func counterOf(field string) frontier.Counter {
	name, cause, _ := strings.Cut(field, "\x00")
	return frontier.Counter{Name: name, Cause: cause}
}
