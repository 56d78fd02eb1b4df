package cache

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/textproto"
	"os"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
)

// An entry's file has this line, with the format's version and the file's size; a line of JSON; the header, as in
// HTTP; and the decompressed body. The size gives away a file that a power cut has left unfinished.
const firstLine = "trawl cache 1 %019d\n"

type entry struct {
	summary
	header http.Header
	body   io.Reader
	size   int64    // of the body, once it is in a file
	file   *os.File // that body comes from
}

type summary struct {
	Status  int    `json:"status,omitempty"`
	State   uint64 `json:"state,omitempty"`   // of its key
	Skipped string `json:"skipped,omitempty"` // why the body was not read
	URL     string `json:"url,omitempty"`     // if middleware further in has gone elsewhere
}

func entryOf(req *spider.Request, res *spider.Response) *entry {
	e := &entry{header: res.Header, body: bytes.NewReader(res.Body)}
	e.Status = res.Status
	if res.URL != req.URL {
		e.URL = weburl.Redact(res.URL)
	}
	return e
}

func (e *entry) response(req *spider.Request) *spider.Response {
	return &spider.Response{
		Request: req, URL: cmp.Or(e.URL, req.URL), Status: e.Status, Header: e.header,
		Stream: storedBody{e.body, e.size}, Cached: true,
	}
}

// A storedBody tells Buffer its size. Its file is closed with its entry.
type storedBody struct {
	io.Reader
	size int64
}

func (b storedBody) Size() int64 { return b.size }

func (storedBody) Close() error { return nil }

func (e *entry) close() { _ = e.file.Close() }

func (e *entry) writeTo(file *os.File) error {
	out := bufio.NewWriter(file) // keeps the first error for Flush
	_, _ = fmt.Fprintf(out, firstLine, 0)
	_ = json.NewEncoder(out).Encode(e.summary)
	_ = e.header.Write(out)
	_, _ = out.WriteString("\r\n")
	if e.body != nil {
		if _, err := out.ReadFrom(e.body); err != nil {
			return err
		}
	}
	if err := out.Flush(); err != nil {
		return err
	}
	size, err := file.Seek(0, io.SeekCurrent)
	if err == nil {
		_, err = file.WriteAt(fmt.Appendf(nil, firstLine, size), 0)
	}
	return err
}

func readEntry(file *os.File) (*entry, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	whole := &io.LimitedReader{R: file, N: info.Size()} // which spares a last call of the system
	in := bufio.NewReaderSize(whole, 1<<10)
	if line, _ := in.ReadSlice('\n'); string(line) != fmt.Sprintf(firstLine, info.Size()) {
		return nil, errors.New("unfinished, or of another version")
	}
	e := &entry{body: in, file: file}
	line, err := in.ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(line, &e.summary)
	}
	if err != nil {
		return nil, err
	}
	header, err := textproto.NewReader(in).ReadMIMEHeader()
	e.header, e.size = http.Header(header), whole.N+int64(in.Buffered())
	return e, err
}
