package warc

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nlnwa/gowarc/v3"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
)

// A record is one that is yet to be written. A field with no value is left out.
type record struct {
	kind    gowarc.RecordType
	date    time.Time
	fields  [][2]string
	content io.Reader
}

// writeTo links the record to the one with the ID companion, if any, and returns its own. A large record
// passes through a file in spoolDir.
func (r record) writeTo(w io.Writer, companion, spoolDir string) (id string, err error) {
	builder := newBuilder(r.kind, spoolDir)
	builder.AddWarcHeaderTime(gowarc.WarcDate, r.date.UTC().Truncate(time.Microsecond))
	for _, field := range append(r.fields, [2]string{gowarc.WarcConcurrentTo, companion}) {
		if field[1] != "" {
			builder.AddWarcHeader(field[0], field[1])
		}
	}
	if _, err := builder.ReadFrom(r.content); err != nil {
		return "", errors.Join(err, builder.Close())
	}
	built, _, err := builder.Build()
	if err != nil {
		return "", err
	}
	_, _, err = gowarc.NewMarshaler().Marshal(w, built, 0)
	return built.WarcHeader().Get(gowarc.WarcRecordID), errors.Join(err, built.Close())
}

// builders guards a global of package uuid, which gowarc sets for each new builder without a lock.
var builders sync.Mutex

// newBuilder leaves gowarc's findings at warnings: a site's odd URL or header is no reason to lose its page.
func newBuilder(kind gowarc.RecordType, spoolDir string) gowarc.WarcRecordBuilder {
	builders.Lock()
	defer builders.Unlock()
	return gowarc.NewRecordBuilder(kind,
		gowarc.WithAddMissingDigest(true), gowarc.WithBufferTmpDir(spoolDir), gowarc.WithRecordIdFunc(newID))
}

// newID returns a random UUID (RFC 9562, version 4), without reading that global.
func newID() (string, error) {
	var id [16]byte
	_, err := rand.Read(id[:])
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	return fmt.Sprintf("urn:uuid:%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:]), err
}

func infoRecord() record {
	return record{
		kind:    gowarc.Warcinfo,
		date:    time.Now(),
		fields:  [][2]string{{gowarc.ContentType, gowarc.ApplicationWarcFields}},
		content: strings.NewReader("software: Trawl\r\nformat: WARC File Format 1.1\r\n"),
	}
}

// exchange returns the records of a response and its request. They are spelled as HTTP/1.1, whatever was spoken, and
// their headers describe the body as it is stored: decoded and in one piece.
func exchange(req *spider.Request, res *spider.Response, sent time.Time, body io.Reader, size int64) []record {
	url := cleanURL(req.URL)
	var requestCut, responseCut, address string
	if len(req.Body) > 0 {
		requestCut = "unspecified"
	}
	if logsIn(req) {
		body, size, responseCut = http.NoBody, 0, "unspecified"
	}
	if server, err := netip.ParseAddrPort(res.Address); err == nil {
		address = server.Addr().WithZone("").String()
	}

	parts, asked := weburl.Split(url), requestHeader(req.Header)
	asked.Set("Host", parts.Host)
	answered := responseHeader(res.Header)
	answered.Del("Transfer-Encoding")
	if req.Method != http.MethodHead && res.Status != http.StatusNotModified {
		answered.Set("Content-Length", strconv.FormatInt(size, 10))
	}
	statusLine := fmt.Sprintf("HTTP/1.1 %03d %s", res.Status, http.StatusText(res.Status))
	requestLine := fmt.Sprintf("%s %s HTTP/1.1", cmp.Or(req.Method, http.MethodGet), parts.Target)

	return []record{
		{gowarc.Response, sent, [][2]string{
			{gowarc.WarcTargetURI, url},
			{gowarc.WarcIPAddress, address},
			{gowarc.WarcTruncated, responseCut},
			{gowarc.ContentType, gowarc.ApplicationHttp + ";msgtype=response"},
		}, io.MultiReader(head(statusLine, answered), body)},
		{gowarc.Request, sent, [][2]string{
			{gowarc.WarcTargetURI, url},
			{gowarc.WarcTruncated, requestCut},
			{gowarc.ContentType, gowarc.ApplicationHttp + ";msgtype=request"},
		}, head(requestLine, asked)},
	}
}

func head(firstLine string, header http.Header) io.Reader {
	text := bytes.NewBufferString(firstLine + "\r\n")
	_ = header.Write(text) // a buffer cannot fail
	text.WriteString("\r\n")
	return text
}
