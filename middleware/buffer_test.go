package middleware_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/spider"
)

// An account is a budget that notes what it is charged.
type account struct {
	full       bool
	used, peak int64
	onAdmit    func()
}

func (a *account) Charge(_ context.Context, n int64) bool {
	a.used += n
	a.peak = max(a.peak, a.used)
	return !a.full
}

func (a *account) Admit(ctx context.Context, n int64) error {
	if a.onAdmit != nil {
		a.onAdmit()
	}
	a.Charge(ctx, n)
	return nil
}

func TestALargeBodyWaitsForRoomOnceItHasArrived(t *testing.T) {
	for _, tt := range []struct {
		size        int
		full, waits bool
	}{{200 << 10, true, false}, {1 << 20, false, false}, {1 << 20, true, true}, {3 << 20, false, true}} {
		for _, declared := range []string{"", strconv.Itoa(tt.size)} {
			page := listing(tt.size)[:tt.size]
			server := wire{body: bytes.NewReader(page), header: http.Header{"Content-Length": {declared}}}
			budget, waited := &account{full: tt.full}, false
			budget.onAdmit = func() {
				waited = true
				assert.Equal(t, 1, server.closed, "no time-out runs")
				assert.Zero(t, budget.used, "it holds no memory")
			}
			res, err := middleware.Buffer(0, budget)(server.fetch)(t.Context(), &spider.Request{})
			require.NoError(t, err)
			assert.True(t, bytes.Equal(page, res.Body))
			assert.Equal(t, []any{tt.waits, int64(tt.size)}, []any{waited, budget.used}, "%+v %q", tt, declared)
		}
	}
}

func TestBufferLimits(t *testing.T) {
	tests := []struct {
		name     string
		req      spider.Request
		status   int
		declared string
		size     int
		tooLarge bool
	}{
		{name: "at the limit", declared: "1000", size: 1000},
		{name: "at the limit, unannounced", size: 1000},
		{name: "empty", declared: "0"},
		{name: "longer than announced", declared: "10", size: 900},
		{name: "over", size: 1001, tooLarge: true},
		{name: "announced as over", declared: "99999999999", tooLarge: true},
		{name: "HEAD", req: spider.Request{Method: "HEAD"}, declared: "99999999999"},
		{name: "not modified", status: 304, declared: "99999999999"},
		{name: "the request's higher limit", req: spider.Request{MaxSize: 2000}, size: 2000},
		{name: "the request's lower limit", req: spider.Request{MaxSize: 10}, size: 11, tooLarge: true},
		{name: "a file's limit", req: spider.Request{Stream: true, MaxSize: 10}, size: 11, tooLarge: true},
		{name: "an error page for a file", req: spider.Request{Stream: true}, status: 404, size: 1000},
		{name: "too much", req: spider.Request{Stream: true, MaxSize: 9999}, status: 404, size: 1001, tooLarge: true},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			body, budget := strings.Repeat("x", tt.size), new(account)
			server := wire{status: tt.status, header: http.Header{"Content-Length": {tt.declared}}}
			server.body = iotest.HalfReader(strings.NewReader(body))
			buffer := middleware.Buffer(1000, budget)
			res, err := buffer(server.fetch)(t.Context(), &tt.req)
			assert.Equal(t, 1, server.closed)
			if tt.tooLarge {
				assert.Equal(t, "too large", downloadCause(t, err))
				assert.Nil(t, res)
				assert.Zero(t, budget.used)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, body, string(res.Body))
			assert.Nil(t, res.Stream)
			assert.EqualValues(t, tt.size, budget.used)
		})
	}
}

func TestBufferGivesALargePageWhole(t *testing.T) {
	text := strings.Repeat("0123456789.", 300_000)
	for _, dir := range []string{t.TempDir(), filepath.Join(t.TempDir(), "missing")} {
		for _, size := range []int{2<<20 - 1, 2 << 20, len(text)} {
			server := wire{body: strings.NewReader(text[:size])}
			res, err := middleware.Buffer(0, nil)(server.fetch)(t.Context(), &spider.Request{SpoolDir: dir})
			require.NoError(t, err)
			assert.True(t, text[:size] == string(res.Body), size)
		}
	}
}

func TestBufferSpoolsAStream(t *testing.T) {
	body, dir := strings.Repeat("x", 5000), t.TempDir()
	server := wire{body: strings.NewReader(body)}
	var budget account
	fetch := middleware.Buffer(1000, &budget)(server.fetch)
	res, err := fetch(t.Context(), &spider.Request{Stream: true, SpoolDir: dir})
	require.NoError(t, err)
	assert.Zero(t, budget.peak, "a file is not in memory")
	assert.Equal(t, 1, server.closed, "the host is free before the callback reads")
	got, err := io.ReadAll(res.Stream)
	require.NoError(t, err)
	assert.Equal(t, body, string(got))
	require.NoError(t, res.Stream.Close())
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)

	_, err = fetch(t.Context(), &spider.Request{Stream: true, SpoolDir: filepath.Join(dir, "missing")})
	assert.Equal(t, "disk", downloadCause(t, err))
}

func TestBufferSkipsWhatIsNotHTML(t *testing.T) {
	for contentType, skipped := range map[string]bool{
		"": false, "TEXT/HTML;charset=x": false, "application/xhtml+xml": false, "html": false, "*/*": false,
		"text/html, text/html": false, "application/pdf": true, "text/plain; x=text/html": true,
	} {
		endless := &loop{text: "x"}
		server := wire{body: endless, header: http.Header{"Content-Type": {contentType}}}
		_, err := middleware.Buffer(1000, nil)(server.fetch)(t.Context(), &spider.Request{HTMLOnly: true})
		if skipped {
			assert.Equal(t, spider.Skip("not HTML"), err, contentType)
			assert.Zero(t, endless.read)
		} else {
			assert.Equal(t, "too large", downloadCause(t, err), contentType)
		}
	}
}

func TestBufferTakesAWantedTypeByItsFileName(t *testing.T) {
	for disposition, want := range map[string]error{
		`attachment; filename="Tides 2027.PDF"`:        nil,
		`attachment; filename=Tides 2027.pdf`:          nil,
		`inline; filename*=UTF-8''mar%C3%A9es.pdf`:     nil,
		`attachment; filename="tides.pdf.zip"; size=9`: spider.Skip("not HTML"),
		"": spider.Skip("not HTML"),
	} {
		header := http.Header{"Content-Type": {"application/octet-stream"}, "Content-Disposition": {disposition}}
		server := wire{body: strings.NewReader("%PDF-1.7"), header: header}
		_, err := middleware.Buffer(0, nil)(server.fetch)(t.Context(), &spider.Request{HTMLOnly: true, AlsoTypes: []string{"pdf"}})
		assert.Equal(t, want, err, disposition)
	}
}

func TestBufferOverlooksOnlyARedirectsBrokenBody(t *testing.T) {
	for status, want := range map[int]error{200: io.ErrUnexpectedEOF, 404: io.ErrUnexpectedEOF, 302: nil} {
		server := wire{status: status, body: iotest.ErrReader(io.ErrUnexpectedEOF)}
		_, err := middleware.Buffer(0, nil)(server.fetch)(t.Context(), &spider.Request{})
		assert.Equal(t, want, err)
	}
}
