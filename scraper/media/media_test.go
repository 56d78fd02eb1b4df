package media

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image"
	"image/png"
	"io"
	"iter"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/internal/running"
	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/spider"
)

// A site is a server, and the runtime of a crawl that is on its page /shop/.
type site struct {
	unused
	*httptest.Server
	hits atomic.Int32
}

// unused is the part of a crawl's runtime that the stage never calls.
type unused interface {
	running.Crawl
	Filter(context.Context, *spider.Response, iter.Seq2[spider.Output, error]) iter.Seq2[spider.Output, error]
	Saved(ctx context.Context, key string) ([]byte, error)
	Jar(session string) spider.Jar
	Count(name string)
	Log() *slog.Logger
	RetireSession(name string) error
}

func newSite(t testing.TB, handler http.HandlerFunc) *site {
	s := &site{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.hits.Add(1)
		handler(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *site) Page() *spider.Response {
	return &spider.Response{Request: &spider.Request{}, URL: s.URL + "/shop/"}
}

func (s *site) Fetch(ctx context.Context, req *spider.Request) (*spider.Response, error) {
	res, err := middleware.Buffer(0, nil)(func(_ context.Context, req *spider.Request) (*spider.Response, error) {
		res, err := s.Client().Get(req.URL)
		if err != nil {
			return nil, err
		}
		return &spider.Response{Status: res.StatusCode, Header: res.Header, Stream: res.Body}, nil
	})(ctx, req)
	if err == nil && !req.Accepts(res.Status) {
		err = &spider.StatusError{Status: res.Status}
	}
	return res, err
}

type item struct {
	Links []string
	Files []File
}

// crawl returns the stage of a new crawl.
func (s *site) crawl(t testing.TB, options Options) func(links ...string) ([]File, error) {
	type page struct {
		spider.Callback[int] `json:"-"`
	}
	program, err := spider.New[int]("files", page{}).Build(nil)
	require.NoError(t, err)
	stage := Download(
		options,
		func(i item) []string { return i.Links },
		func(_ item, files []File) item { return item{Files: files} },
	)
	return func(links ...string) ([]File, error) {
		done, err := stage(program.Context(t.Context(), s), item{Links: links})
		return done.Files, err
	}
}

func (s *site) download(t testing.TB, options Options, links ...string) []File {
	files, err := s.crawl(t, options)(links...)
	require.NoError(t, err)
	return files
}

func echo(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case "/missing":
		http.NotFound(w, r)
	case "/short":
		w.Header().Set("Content-Length", "20")
		io.WriteString(w, "half")
	default:
		io.WriteString(w, r.URL.Path)
	}
}

func TestFailuresAreRecordedBesideFiles(t *testing.T) {
	s, dir := newSite(t, echo), t.TempDir()
	files, err := s.crawl(t, Options{Dir: dir, MaxSize: 30})(
		"a.pdf",
		" ",
		"/missing",
		"/short",
		"http://[bad",
		strings.Repeat("x", 40),
	)
	require.ErrorAs(t, err, new(*spider.IncompleteError))
	require.Len(t, files, 5)
	assert.Equal(t, File{
		URL: s.URL + "/shop/a.pdf", Path: urlHash(s.URL+"/shop/a.pdf") + "-a.pdf",
		Type: "text/plain", Size: 11, SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte("/shop/a.pdf"))),
	}, files[0])
	for i, cause := range []string{"404", "unexpected EOF", "invalid URL", "too large"} {
		assert.Contains(t, files[i+1].Error, cause)
		assert.Empty(t, files[i+1].Path)
	}
	content, err := os.ReadFile(filepath.Join(dir, files[0].Path))
	require.NoError(t, err)
	assert.Equal(t, "/shop/a.pdf", string(content))
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, entries, 2, "the file and the index")
}

func TestEachURLIsFetchedOnce(t *testing.T) {
	s := newSite(t, echo)
	stage := s.crawl(t, Options{Dir: t.TempDir(), Fresh: -1})
	var items sync.WaitGroup
	for range 30 {
		items.Go(func() {
			files, err := stage("a", "/shop/a#top", "/missing")
			if assert.NoError(t, err) {
				assert.NotEmpty(t, files[0].SHA256)
				assert.Equal(t, files[0], files[1])
				assert.NotEmpty(t, files[2].Error)
			}
		})
	}
	items.Wait()
	assert.EqualValues(t, 2, s.hits.Load())
}

func TestALaterCrawlSkipsOnlyFreshFiles(t *testing.T) {
	leave := func(string) error { return nil }
	for name, test := range map[string]struct {
		fresh  time.Duration
		change func(path string) error
		hits   int32
	}{
		"fresh":   {0, leave, 1},
		"old":     {time.Nanosecond, leave, 2},
		"removed": {0, os.Remove, 2},
		"changed": {0, func(path string) error { return os.Truncate(path, 1) }, 2},
	} {
		s, options := newSite(t, echo), Options{Dir: t.TempDir(), Fresh: test.fresh}
		first := s.download(t, options, "a")
		require.NoError(t, test.change(filepath.Join(options.Dir, first[0].Path)))
		assert.Equal(t, first, s.download(t, options, "a"), name)
		assert.Equal(t, test.hits, s.hits.Load(), name)
	}
}

func TestFileName(t *testing.T) {
	for _, test := range []struct{ target, contentType, want string }{
		{"/a/r%C3%A9sum%C3%A9.tar.gz?x=/y", "", "-résumé.tar.gz"},
		{"/..%2F..%5Cetc%00", "", "-_.._etc_"},
		{"/", "image/png", ".png"},
		{"/view.php?id=1", "image/jpeg", "-view.jpeg"},
		{"/logo", "image/svg+xml", "-logo.svg"},
		{"/logo", "a/../../b", "-logo"},
		{"/" + strings.Repeat("x", 300) + ".pdf", "", "-" + strings.Repeat("x", 96) + ".pdf"},
	} {
		url := "http://shop.test" + test.target
		assert.Equal(t, urlHash(url)+test.want, fileName(url, test.contentType))
	}
}

func TestALinkDoesNotLeadOutOfTheFolder(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	require.NoError(t, os.Symlink(outside, filepath.Join(dir, ".trawl")))
	_, err := newSite(t, echo).crawl(t, Options{Dir: dir})("a")
	require.ErrorContains(t, err, dir)
	entries, err := os.ReadDir(outside)
	require.NoError(t, err)
	assert.Empty(t, entries)
}

func TestAFolderThatIsRemovedIsNotMadeAgain(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "files")
	download := newSite(t, echo).crawl(t, Options{Dir: dir})
	_, err := download("a")
	require.NoError(t, err)
	require.NoError(t, os.RemoveAll(dir))
	_, err = download("b")
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func TestThumbnails(t *testing.T) {
	var picture bytes.Buffer
	require.NoError(t, png.Encode(&picture, image.NewNRGBA(image.Rect(0, 0, 80, 40))))
	bomb := bytes.Clone(picture.Bytes()) // its header claims 50,000 pixels each way
	binary.BigEndian.PutUint64(bomb[16:], 50_000<<32|50_000)
	binary.BigEndian.PutUint32(bomb[29:], crc32.ChecksumIEEE(bomb[12:29]))
	s := newSite(t, func(w http.ResponseWriter, r *http.Request) {
		w.Write(map[string][]byte{"/good": picture.Bytes(), "/bomb": bomb, "/torn": picture.Bytes()[:50]}[r.URL.Path])
	})
	options, links := Options{Dir: t.TempDir()}, []string{"/good", "/bomb", "/torn", "/empty"}
	s.download(t, options, links...)
	options.Thumbnails = []image.Point{{20, 20}, {500, 500}}
	files := s.download(t, options, links...)
	assert.EqualValues(t, len(links), s.hits.Load(), "new boxes need no new download")

	for i, size := range []image.Point{{20, 10}, {80, 40}} {
		data, err := os.ReadFile(filepath.Join(options.Dir, files[0].Thumbnails[i]))
		require.NoError(t, err)
		thumbnail, _, err := image.Decode(bytes.NewReader(data))
		require.NoError(t, err)
		assert.Equal(t, size, thumbnail.Bounds().Size())
		red, _, _, _ := thumbnail.At(1, 1).RGBA()
		assert.EqualValues(t, 0xffff, red, "what was transparent is white")
	}
	assert.Contains(t, files[1].Error, "50000x50000")
	for _, file := range files[1:] {
		assert.Contains(t, file.Error, "no thumbnail")
		assert.FileExists(t, filepath.Join(options.Dir, file.Path))
	}
}
