package warc

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"net/textproto"
	"os"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"
)

const recordStart, recordEnd = "WARC/", "\r\n\r\n"

var errForeign = errors.New("no WARC record of its own starts there")

// wholeLength returns where the file's last whole record ends. Only a record that the file ends in counts as torn:
// cutting at any other fault would lose what follows it.
func wholeLength(file *os.File, compressed bool) (int64, error) {
	in := bufio.NewReaderSize(file, 1<<16)
	var member gzip.Reader
	content := bufio.NewReader(nil)
	skip := func() error {
		if !compressed {
			return skipRecord(in)
		}
		if err := expect(in, "\x1f\x8b"); err != nil {
			return err
		}
		if err := member.Reset(in); err != nil {
			return err
		}
		member.Multistream(false)
		content.Reset(&member)
		fault := skipRecord(content)
		if next, _ := content.Peek(len(recordStart)); fault == nil && string(next) == recordStart {
			return errForeign // the file is compressed as a whole
		}
		// A torn member can unpack to anything, so its content is judged only if its checksum holds.
		left, err := content.Discard(math.MaxInt)
		if !errors.Is(err, io.EOF) {
			return err
		}
		if fault != nil || left > 0 {
			return errForeign
		}
		return nil
	}
	for {
		offset, err := file.Seek(0, io.SeekCurrent)
		if err != nil {
			return 0, err
		}
		offset -= int64(in.Buffered())
		if err := skip(); errors.Is(err, errForeign) || err != nil && !isSpent(in) {
			return 0, fmt.Errorf("it is damaged or no archive (byte %d: %w); choose another name", offset, err)
		} else if err != nil {
			return offset, nil
		}
	}
}

// expect fails unless in starts with magic, or with as much of it as was written before a crash.
func expect(in *bufio.Reader, magic string) error {
	start, err := in.Peek(len(magic))
	written := bytes.TrimRight(start, "\x00")
	switch {
	case !strings.HasPrefix(magic, string(written)):
		return errForeign
	case len(written) < len(magic):
		_, _ = in.Discard(len(start))
		return cmp.Or(err, io.ErrUnexpectedEOF)
	}
	return nil
}

func skipRecord(in *bufio.Reader) error {
	if err := expect(in, recordStart); err != nil {
		return err
	}
	lines := textproto.NewReader(in)
	if _, err := lines.ReadLine(); err != nil {
		return err
	}
	header, err := lines.ReadMIMEHeader()
	if err != nil {
		return err
	}
	length, err := strconv.ParseInt(header.Get("Content-Length"), 10, 64)
	if err != nil {
		return err
	}
	if _, err := io.CopyN(io.Discard, in, length); err != nil {
		return err
	}
	if err := expect(in, recordEnd); err != nil {
		return err
	}
	_, err = in.Discard(len(recordEnd))
	return err
}

// isSpent reports whether nothing is left but zeros, as a power cut can leave them.
func isSpent(in io.ByteReader) bool {
	for {
		if c, err := in.ReadByte(); c != 0 || err != nil {
			return errors.Is(err, io.EOF)
		}
	}
}
