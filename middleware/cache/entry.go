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
	"reflect"
	"slices"
	"time"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
)

// An entry's file has this line, with the format's version and the file's size; a line of JSON; the header, as in
// HTTP; and the decompressed body. The size gives away a file that a power cut has left unfinished.
const firstLine = "trawl cache %d %019d\n"

const version = 2

type entry struct {
	summary
	private
	stored time.Time // when its file was written
	header http.Header
	body   io.Reader
	size   int64    // of the body, once it is in a file
	file   *os.File // that body comes from
}

type summary struct {
	Status  int      `json:"status,omitempty"`
	Run     uint64   `json:"run,omitempty"`     // that stored it; 0 in version 1
	State   uint64   `json:"state,omitempty"`   // see version1.go
	Skipped string   `json:"skipped,omitempty"` // why the body was not read
	Wanted  []string `json:"wanted,omitempty"`  // the AlsoTypes of the request that skipped it
	URL     string   `json:"url,omitempty"`     // if middleware further in has gone elsewhere
	Sealed  []byte   `json:"sealed,omitempty"`  // the private part, encrypted
}

type private struct {
	Session   session  `json:"session"`
	SetCookie [][]byte `json:"setCookie,omitempty"` // which need not be UTF-8
}

func entryOf(req *spider.Request, res *spider.Response) *entry {
	e := &entry{header: res.Header, body: bytes.NewReader(res.Body)}
	e.Status = res.Status
	for _, line := range res.Header["Set-Cookie"] {
		e.SetCookie = append(e.SetCookie, []byte(line))
	}
	if res.URL != req.URL {
		e.URL = weburl.Redact(res.URL)
	}
	return e
}

func (e *entry) downloaded() time.Time {
	date, err := http.ParseTime(e.header.Get("Date")) // a copied file has a new time
	if err != nil || e.stored.Before(date) {
		return e.stored
	}
	return date
}

// answers is false for a skipped body that req might want.
func (e *entry) answers(req *spider.Request) bool {
	isNew := func(ending string) bool { return !slices.Contains(e.Wanted, ending) }
	return e.Skipped == "" || req.HTMLOnly && !slices.ContainsFunc(req.AlsoTypes, isNew)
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

func (e *entry) close() {
	if e != nil {
		_ = e.file.Close()
	}
}

func (e *entry) writeTo(file *os.File, k key) error {
	if !reflect.ValueOf(e.private).IsZero() {
		plain, _ := json.Marshal(e.private) // numbers and strings
		e.Sealed = k.cipher().Seal(nil, nil, plain, nil)
	}
	out := bufio.NewWriter(file) // keeps the first error for Flush
	_, _ = fmt.Fprintf(out, firstLine, version, 0)
	_ = json.NewEncoder(out).Encode(e.summary)
	_ = e.header.WriteSubset(out, map[string]bool{"Set-Cookie": true})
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
		_, err = file.WriteAt(fmt.Appendf(nil, firstLine, version, size), 0)
	}
	return err
}

func readEntry(file *os.File, k key) (*entry, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	whole := &io.LimitedReader{R: file, N: info.Size()} // which spares a last call of the system
	in := bufio.NewReaderSize(whole, 1<<10)
	if line, _ := in.ReadSlice('\n'); string(line) != fmt.Sprintf(firstLine, version, info.Size()) &&
		string(line) != fmt.Sprintf(firstLine, 1, info.Size()) {
		return nil, errors.New("unfinished, or of another version")
	}
	e := &entry{body: in, file: file, stored: info.ModTime()}
	line, err := in.ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(line, &e.summary)
	}
	if err == nil && e.Sealed != nil {
		if line, err = k.cipher().Open(nil, nil, e.Sealed, nil); err == nil {
			err = json.Unmarshal(line, &e.private)
		}
	}
	if err != nil {
		return nil, err
	}
	header, err := textproto.NewReader(in).ReadMIMEHeader()
	if err != nil {
		return nil, err
	}
	e.header, e.size = http.Header(header), whole.N+int64(in.Buffered())
	for _, line := range e.SetCookie {
		e.header.Add("Set-Cookie", string(line))
	}
	return e, nil
}
