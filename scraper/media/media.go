// Package media is a pipeline stage that downloads the files and images that items point to.
package media

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/spider"
)

// Options say where files are kept, and what is made of them.
type Options struct {
	// Dir is the folder; "files" by default.
	Dir string
	// Fresh is how long a file from an earlier crawl is used again; 90 days by default, and never if negative.
	Fresh time.Duration
	// MaxSize limits a file, in bytes. The default is that for streamed requests.
	MaxSize int64
	// Thumbnails are the boxes, in pixels, that smaller copies of each image must fit.
	Thumbnails []image.Point
}

// A File is what became of one URL.
type File struct {
	URL        string   `json:"url"`
	Path       string   `json:"path,omitempty"` // within the folder, with forward slashes; empty if the download failed
	Type       string   `json:"type,omitempty"` // as the server gave it, such as image/png
	Size       int64    `json:"size,omitempty"`
	SHA256     string   `json:"sha256,omitempty"`
	Thumbnails []string `json:"thumbnails,omitempty"` // paths, in the order of the boxes
	Error      string   `json:"error,omitempty"`      // why there is no file, or no thumbnail
}

const (
	defaultFresh = 90 * 24 * time.Hour
	filesAtOnce  = 16 // for one item
)

// Download returns a stage that fetches the URLs of each item, which may be relative to its page, and hands record a
// [File] for each that is not blank. A crawl fetches a URL once, however many items have it.
//
// A download that fails is only recorded. The stage itself fails if the folder cannot be written.
func Download[T any](
	options Options, urls func(item T) []string, record func(item T, files []File) T,
) func(context.Context, T) (T, error) {
	options.Dir, options.Fresh = cmp.Or(options.Dir, "files"), cmp.Or(options.Fresh, defaultFresh)
	d := &downloader{options: options, pixels: semaphore.NewWeighted(maxPixels)}
	return func(ctx context.Context, item T) (T, error) {
		files, err := d.getAll(ctx, urls(item))
		if err != nil {
			return item, fmt.Errorf("download files to %s: %w", options.Dir, err)
		}
		return record(item, files), nil
	}
}

type downloader struct {
	options Options
	pixels  *semaphore.Weighted // of the images that are in memory
	crawls  spider.PerCrawl[crawl]
}

// A crawl remembers only what the folder cannot tell it.
type crawl struct {
	begin  sync.Once
	began  time.Time
	busy   sync.Map // by URL, a channel that is closed when its download ends
	failed sync.Map // by URL, the error's text
}

// lock waits until no one else is working on url.
func (c *crawl) lock(ctx context.Context, url string) (unlock func(), err error) {
	mine := make(chan struct{})
	for {
		other, taken := c.busy.LoadOrStore(url, mine)
		if !taken {
			return func() {
				c.busy.Delete(url)
				close(mine)
			}, nil
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (d *downloader) getAll(ctx context.Context, links []string) ([]File, error) {
	links = slices.DeleteFunc(slices.Clone(links), func(link string) bool { return strings.TrimSpace(link) == "" })
	files := make([]File, len(links))
	if len(links) == 0 {
		return files, nil
	}
	dir, err := openFolder(d.options.Dir)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	c := d.crawls.Get(ctx)
	c.begin.Do(func() {
		c.began = time.Now()
		dir.sweep()
	})
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(filesAtOnce)
	for i, link := range links {
		group.Go(func() error {
			// A panic here, of download middleware say, is out of the pipeline's reach.
			return scraper.Try(func() (err error) {
				files[i], err = d.get(ctx, c, dir, link)
				return err
			})
		})
	}
	return files, group.Wait()
}

func (d *downloader) get(ctx context.Context, c *crawl, dir folder, link string) (File, error) {
	url, err := spider.Resolve(ctx, link)
	if err != nil {
		return File{URL: weburl.Redact(link), Error: "invalid URL"}, nil
	}
	file := File{URL: weburl.Redact(url)}
	unlock, err := c.lock(ctx, url)
	if err != nil {
		return file, err
	}
	defer unlock()
	if cause, failed := c.failed.Load(url); failed {
		file.Error = cause.(string)
		return file, nil
	}

	kept, ok := dir.lookUp(url)
	if !ok || kept.Fetched.Before(c.began) && time.Since(kept.Fetched) > d.options.Fresh {
		body, contentType, err := d.fetch(ctx, url)
		if err != nil && concernsOnlyTheFile(ctx, err) {
			file.Error = err.Error()
			c.failed.Store(url, file.Error)
			return file, nil
		} else if err != nil {
			return file, err
		}
		defer body.Close()
		if kept, err = dir.keep(url, contentType, body); err != nil {
			return file, err
		}
	}
	file.Path, file.Type, file.Size, file.SHA256 = kept.Path, kept.Type, kept.Size, kept.SHA256
	err = d.addThumbnails(ctx, dir, &file)
	return file, err
}

func (d *downloader) fetch(ctx context.Context, url string) (body io.ReadCloser, contentType string, err error) {
	res, err := spider.Fetch(ctx, spider.Request{
		URL:          url,
		Header:       http.Header{"Accept": {"*/*"}},
		AllowOffsite: true,
		Stream:       true,
		SpoolDir:     d.options.Dir, // the system's folder may be in memory
		MaxSize:      d.options.MaxSize,
	})
	switch {
	case err != nil:
		if res != nil && res.Stream != nil {
			res.Stream.Close()
		}
		return nil, "", err
	case res.Stream == nil: // middleware has answered
		res.Stream = io.NopCloser(bytes.NewReader(res.Body))
	}
	return res.Stream, res.Header.Get("Content-Type"), nil
}

func concernsOnlyTheFile(ctx context.Context, err error) bool {
	download, _ := errors.AsType[*spider.DownloadError](err)
	_, stop := errors.AsType[*spider.StopError](err)
	return ctx.Err() == nil && !stop && (download == nil || download.Cause != "disk")
}
