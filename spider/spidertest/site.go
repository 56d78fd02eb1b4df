package spidertest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/robots"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/middleware/cache"
	"github.com/trawl/trawl/spider"
)

// A Site answers all of a test's requests, whatever their host. No socket is opened.
type Site struct{ attach func(*engine.Config) error }

// Page answers every URL but robots.txt with one body: HTML, JSON or XML.
func Page(body string) Site { return onlyPage("", []byte(body)) }

// File is [Page] for a saved page.
func File(name string) Site {
	body, err := os.ReadFile(name)
	if err != nil {
		return broken(err)
	}
	return onlyPage(name, body)
}

func onlyPage(name string, body []byte) Site {
	return answering(func(req *spider.Request) *spider.Response {
		if weburl.Split(req.URL).Target == robots.Path {
			return empty(http.StatusNotFound)
		}
		return saved(name, body)
	})
}

// Pages answers with the bodies in a map, and with 404 elsewhere. A key is a whole URL, or a path with its query.
func Pages(bodies map[string]string) Site {
	return answering(func(req *spider.Request) *spider.Response {
		target := weburl.Split(req.URL).Target
		for _, key := range []string{req.URL, target, unescape(req.URL), unescape(target)} {
			if body, ok := bodies[key]; ok {
				name, _, _ := strings.Cut(target, "?")
				return saved(name, []byte(body))
			}
		}
		return empty(http.StatusNotFound)
	})
}

// Folder answers with the files in dir, and with 404 elsewhere. /a/b is the file a/b, a/b.html, a/b.json or
// a/b/index.html. A query goes after @, as not every system allows a question mark: /a?page=2 is a@page=2.html, and
// /?page=2 is index@page=2.html.
func Folder(dir string) Site {
	if _, err := os.ReadDir(dir); err != nil {
		return broken(err)
	}
	return answering(func(req *spider.Request) *spider.Response {
		name, query, hasQuery := strings.Cut(weburl.Split(req.URL).Target, "?")
		if hasQuery {
			query = "@" + unescape(query)
		}
		name = strings.Trim(unescape(name), "/")
		for _, stem := range []string{name, path.Join(name, "index")} {
			for _, extension := range []string{"", ".html", ".json"} {
				if body, err := fs.ReadFile(os.DirFS(dir), stem+query+extension); err == nil {
					return saved(stem+extension, body)
				}
			}
		}
		return empty(http.StatusNotFound)
	})
}

// Handler answers by calling h, for tests that need statuses, headers or forms.
func Handler(h http.Handler) Site {
	return fetching(func(ctx context.Context, req *spider.Request) (*spider.Response, error) {
		if _, err := url.ParseRequestURI(req.URL); err != nil { // such as /50%off, which net/http refuses so
			return empty(http.StatusBadRequest), nil
		}
		r := httptest.NewRequestWithContext(ctx, req.Method, req.URL, bytes.NewReader(req.Body))
		r.URL.Scheme, r.URL.Host, r.RequestURI = "", "", r.URL.RequestURI() // as a server gets it
		if req.Header != nil {
			r.Header = req.Header.Clone()
		}
		recorder := httptest.NewRecorder()
		h.ServeHTTP(recorder, r)
		answer := recorder.Result()
		return &spider.Response{Status: answer.StatusCode, Header: answer.Header, Stream: answer.Body}, nil
	})
}

// Recorded answers from the folder that a crawl with --cache has filled. The recording may be of a part of the site:
// a request that it lacks is skipped as "not recorded".
func Recorded(dir string) Site {
	skipMissing := func(next middleware.Fetch) middleware.Fetch {
		return func(ctx context.Context, req *spider.Request) (*spider.Response, error) {
			res, err := next(ctx, req)
			if failure, ok := errors.AsType[*spider.DownloadError](err); ok && failure.Cause == "not cached" {
				return nil, spider.Skip("not recorded")
			}
			return res, err
		}
	}
	return Site{func(config *engine.Config) error {
		config.Cache = cache.Config{Dir: dir, Mode: cache.Offline}
		config.Download = append(slices.Clip(config.Download), skipMissing)
		return nil
	}}
}

func broken(err error) Site { return Site{func(*engine.Config) error { return err }} }

func answering(answer func(*spider.Request) *spider.Response) Site {
	return fetching(func(_ context.Context, req *spider.Request) (*spider.Response, error) { return answer(req), nil })
}

// fetching puts answer in the place of the network, below all other middleware.
func fetching(answer middleware.Fetch) Site {
	addressed := func(ctx context.Context, req *spider.Request) (*spider.Response, error) {
		res, err := answer(ctx, req)
		if res != nil {
			res.Request, res.URL = req, req.URL
		}
		return res, err
	}
	return Site{func(config *engine.Config) error {
		config.Wire = append(slices.Clip(config.Wire), middleware.Buffer(config.MaxSize, nil), middleware.Decompress,
			func(middleware.Fetch) middleware.Fetch { return addressed })
		return nil
	}}
}

// saved returns a body that has lost its headers. If its name does not tell its type, the crawl goes by its first
// bytes. The system's table of types is not used, since it differs between machines and adds a charset.
func saved(name string, body []byte) *spider.Response {
	header := http.Header{}
	types := map[string]string{
		".html": "text/html", ".htm": "text/html", ".json": "application/json", ".xml": "application/xml",
		".txt": "text/plain", ".csv": "text/csv",
	}
	if contentType, ok := types[strings.ToLower(path.Ext(name))]; ok {
		header.Set("Content-Type", contentType)
	}
	return &spider.Response{Status: http.StatusOK, Header: header, Stream: io.NopCloser(bytes.NewReader(body))}
}

func empty(status int) *spider.Response {
	return &spider.Response{Status: status, Header: http.Header{}, Stream: http.NoBody}
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}
