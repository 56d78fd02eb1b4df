package service

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
)

// Lines are kept in two files: the text, and an index that has the place where each line ends. So a count is all that
// it takes to find a line, or to undo what was written after it.
const (
	textSuffix  = ".jsonl"
	indexSuffix = ".index"
	entrySize   = 8
)

// lines is a list of JSON Lines that grows at its end. Readers see only the committed ones.
type lines struct {
	path string

	mu      sync.Mutex
	count   int64         // committed
	sealed  bool          // no more will come
	changed chan struct{} // made only when someone waits
}

// watch returns how things stand, and a channel that is closed when that changes.
func (l *lines) watch() (count int64, sealed bool, changed <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.changed == nil && !l.sealed {
		l.changed = make(chan struct{})
	}
	return l.count, l.sealed, l.changed
}

func (l *lines) publish(count int64) { l.change(func() { l.count = count }) }
func (l *lines) seal(sealed bool)    { l.change(func() { l.sealed = sealed }) }

func (l *lines) change(apply func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	apply()
	if l.changed != nil {
		close(l.changed)
		l.changed = nil
	}
}

// section opens the committed lines from one up to another. The text is at their start.
func (l *lines) section(from, to int64) (text *os.File, size int64, err error) {
	files, err := l.open(os.O_RDONLY)
	if err != nil {
		return nil, 0, err
	}
	start, startErr := files.sizeOf(from)
	end, endErr := files.sizeOf(to)
	_, err = files.text.Seek(start, io.SeekStart)
	if err := cmp.Or(startErr, endErr, err, files.index.Close()); err != nil {
		return nil, 0, errors.Join(err, files.text.Close())
	}
	return files.text, end - start, nil
}

type lineFiles struct{ text, index *os.File }

func (l *lines) open(flag int) (files lineFiles, err error) {
	if files.text, err = os.OpenFile(l.path+textSuffix, flag, 0o600); err != nil {
		return files, err
	}
	if files.index, err = os.OpenFile(l.path+indexSuffix, flag, 0o600); err != nil {
		return files, errors.Join(err, files.text.Close())
	}
	return files, nil
}

func (f lineFiles) close() error { return errors.Join(f.text.Close(), f.index.Close()) }

// sizeOf returns how many bytes the first count lines take.
func (f lineFiles) sizeOf(count int64) (int64, error) {
	if count == 0 {
		return 0, nil
	}
	var entry [entrySize]byte
	_, err := f.index.ReadAt(entry[:], (count-1)*entrySize)
	info, statErr := f.text.Stat()
	size := int64(binary.BigEndian.Uint64(entry[:]))
	if err = cmp.Or(statErr, err); errors.Is(err, io.EOF) || err == nil && size > info.Size() {
		return 0, fmt.Errorf("%s or its index has been cut short; restore both, or delete the job", f.text.Name())
	}
	return size, err
}

// cut removes all but the first count lines, and returns their size.
func (f lineFiles) cut(count int64) (int64, error) {
	size, err := f.sizeOf(count)
	if err != nil {
		return 0, err
	}
	return size, cmp.Or(f.text.Truncate(size), f.index.Truncate(count*entrySize))
}

// An appender is the one writer of some lines.
type appender struct {
	lines       *lines
	files       lineFiles
	text, index *bufio.Writer // they keep an error until they are flushed
	count, size int64
	committed   int64
}

// appendAfter goes on after the first count lines, and drops any others.
func (l *lines) appendAfter(count int64) (*appender, error) {
	files, err := l.open(os.O_RDWR | os.O_CREATE)
	if err != nil {
		return nil, err
	}
	size, err := files.cut(count)
	if err != nil {
		return nil, errors.Join(err, files.close())
	}
	l.publish(count)
	return &appender{
		lines: l, files: files, count: count, size: size, committed: count,
		text:  bufio.NewWriterSize(io.NewOffsetWriter(files.text, size), 64<<10),
		index: bufio.NewWriter(io.NewOffsetWriter(files.index, count*entrySize)),
	}, nil
}

func (a *appender) add(line []byte) {
	a.count++
	a.size += int64(len(line)) + 1
	_, _ = a.text.Write(line)
	_ = a.text.WriteByte('\n')
	_, _ = a.index.Write(binary.BigEndian.AppendUint64(a.index.AvailableBuffer(), uint64(a.size)))
}

// flush writes the lines that were added. If durable, it puts them on stable storage too.
func (a *appender) flush(durable bool) error {
	if err := cmp.Or(a.text.Flush(), a.index.Flush()); err != nil || !durable || a.count == a.committed {
		return err
	}
	return cmp.Or(a.files.text.Sync(), a.files.index.Sync())
}

// commit lets readers see the lines that were flushed.
func (a *appender) commit() {
	if a.committed != a.count {
		a.committed = a.count
		a.lines.publish(a.count)
	}
}
