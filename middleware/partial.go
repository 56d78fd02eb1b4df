package middleware

import (
	"bytes"
	"io"
	"sync"

	"github.com/trawl/trawl/internal/tempfile"
)

type block [32 << 10]byte

func newBlockPool() *sync.Pool { return &sync.Pool{New: func() any { return new(block) }} }

// A partialBody is what has arrived of a body: its start in a temporary file once it has been spilled, and the rest
// in memory. Without a disk, or on a full one, it goes on in memory, for a crawl of pages must not need a disk.
type partialBody struct {
	blocks *sync.Pool
	dir    string

	size, filed int64
	file        *tempfile.File
	noDisk      bool
	pieces      [][]byte
	taken       []*block
}

func (p *partialBody) add(piece []byte) {
	p.pieces = append(p.pieces, piece)
	p.size += int64(len(piece))
}

func (p *partialBody) readBlock(from io.Reader) (ended bool, err error) {
	room, _ := p.blocks.Get().(*block)
	p.taken = append(p.taken, room)
	piece, ended, err := fill(from, room[:])
	p.add(piece)
	return ended, err
}

// spill moves what is in memory to the file.
func (p *partialBody) spill() {
	if p.noDisk {
		return
	}
	var err error
	if p.file == nil {
		p.file, err = tempfile.New(p.dir)
	}
	for i := 0; i < len(p.pieces) && err == nil; i++ {
		_, err = p.file.Write(p.pieces[i])
	}
	if p.noDisk = err != nil; !p.noDisk {
		p.filed = p.size
		p.dropPieces()
	}
}

func (p *partialBody) dropPieces() {
	for _, room := range p.taken {
		p.blocks.Put(room)
	}
	p.pieces, p.taken = nil, nil
}

// reader is good until close.
func (p *partialBody) reader() io.Reader {
	parts := []io.Reader{io.NewSectionReader(p.file, 0, p.filed)} // which leaves a nil file alone
	for _, piece := range p.pieces {
		parts = append(parts, bytes.NewReader(piece))
	}
	return io.MultiReader(parts...)
}

func (p *partialBody) bytes() ([]byte, error) {
	if p.filed == 0 {
		return bytes.Join(p.pieces, nil), nil
	}
	body := make([]byte, p.size)
	if _, err := io.ReadFull(p.reader(), body); err != nil {
		return nil, diskError(err)
	}
	return body, nil
}

func (p *partialBody) close() {
	if p.dropPieces(); p.file != nil {
		_ = p.file.Close()
		p.file = nil
	}
}

// fill reads until room is full or the body has ended.
func fill(from io.Reader, room []byte) (filled []byte, ended bool, err error) {
	filled = room[:0]
	for len(filled) < len(room) && err == nil {
		var n int
		n, err = from.Read(room[len(filled):])
		filled = room[:len(filled)+n]
	}
	if err == io.EOF { // a wrapped EOF is a lost connection
		return filled, true, nil
	}
	return filled, err != nil, err
}
