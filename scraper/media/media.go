// Package media is a pipeline stage that downloads the files and images that items point to.
//
// A file appears whole or not at all, and takes twice its size while it is being stored. No name or symbolic link
// leads out of the folder, whose index is in .trawl/. Thumbnails are made of images of up to 67 million pixels and
// 65,536 a side. They keep the proportions, and are never larger than the image.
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
	"github.com/trawl/trawl/scraper/objects"
	"github.com/trawl/trawl/spider"
)

// Options say where files are kept, and what is made of them.
type Options struct {
	// Dir is the folder; "files" by default.
	Dir string
	// Bucket, if set, keeps the files, and Dir is then the start of their keys.
	Bucket objects.Bucket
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
// A download that fails is recorded, and the item goes on. Unless the file is missing or off limits, the stage also
// returns [spider.Incomplete], so that the crawl counts a loss. It fails if the folder cannot be written.
func Download[T any](
	options Options, urls func(item T) []string, record func(item T, files []File) T,
) func(context.Context, T) (T, error) {
	options.Dir, options.Fresh = cmp.Or(options.Dir, "files"), cmp.Or(options.Fresh, defaultFresh)
	d := &downloader{options: options, pixels: semaphore.NewWeighted(maxPixels)}
	place := options.Dir
	if options.Bucket != nil {
		place = options.Bucket.URL(options.Dir)
	} else {
		d.spoolDir = options.Dir // the system's folder may be in memory
	}
	return func(ctx context.Context, item T) (T, error) {
		files, lost, err := d.getAll(ctx, urls(item))
		if err != nil {
			return item, fmt.Errorf("download files to %s: %w", place, err)
		}
		if lost != nil {
			err = spider.Incomplete(lost)
		}
		return record(item, files), err
	}
}

type downloader struct {
	options  Options
	spoolDir string
	pixels   *semaphore.Weighted // of the images that are in memory
	crawls   spider.PerCrawl[crawl]
}

// A crawl remembers only what the folder cannot tell it.
type crawl struct {
	begin  sync.Once
	began  time.Time
	unmade error    // why there is no folder
	busy   sync.Map // by URL, a channel that is closed when its download ends
	failed sync.Map // by URL, the error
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

// getAll also returns why the first file that is lost could not be had.
func (d *downloader) getAll(ctx context.Context, links []string) (files []File, lost, err error) {
	links = slices.DeleteFunc(slices.Clone(links), func(link string) bool { return strings.TrimSpace(link) == "" })
	files = make([]File, len(links))
	if len(links) == 0 {
		return files, nil, nil
	}
	c := d.crawls.Get(ctx)
	dir, err := c.openStore(ctx, d.options)
	if err != nil {
		return nil, nil, err
	}
	defer dir.Close()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(filesAtOnce)
	failures := make([]error, len(links))
	for i, link := range links {
		group.Go(func() error {
			// A panic here, of download middleware say, is out of the pipeline's reach.
			return scraper.Try(func() (err error) {
				files[i], failures[i], err = d.get(ctx, c, dir, link)
				return err
			})
		})
	}
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}
	for i, failure := range failures {
		if failure != nil {
			files[i].Error = failure.Error()
			if lost == nil && isLoss(failure) {
				lost = failure
			}
		}
	}
	return files, lost, nil
}

// get returns the failure of the download apart from an error that concerns more than this file.
func (d *downloader) get(ctx context.Context, c *crawl, dir store, link string) (file File, failure, err error) {
	url, err := spider.Resolve(ctx, link)
	if err != nil {
		return File{URL: weburl.Redact(link), Error: "invalid URL"}, nil, nil
	}
	file = File{URL: weburl.Redact(url)}
	unlock, err := c.lock(ctx, url)
	if err != nil {
		return file, nil, err
	}
	defer unlock()
	if cause, failed := c.failed.Load(url); failed {
		return file, cause.(error), nil
	}

	kept, ok := lookUp(dir, url)
	if !ok || kept.Fetched.Before(c.began) && time.Since(kept.Fetched) > d.options.Fresh {
		body, contentType, err := d.fetch(ctx, url)
		if err != nil && concernsOnlyTheFile(ctx, err) {
			c.failed.Store(url, err)
			return file, err, nil
		} else if err != nil {
			return file, nil, err
		}
		defer body.Close()
		if kept, err = keep(dir, url, contentType, body); err != nil {
			return file, nil, err
		}
	}
	file.Path, file.Type, file.Size, file.SHA256 = kept.Path, kept.Type, kept.Size, kept.SHA256
	err = d.addThumbnails(ctx, dir, &file)
	return file, nil, err
}

func (d *downloader) fetch(ctx context.Context, url string) (body io.ReadCloser, contentType string, err error) {
	res, err := spider.Fetch(ctx, spider.Request{
		URL:          url,
		Header:       http.Header{"Accept": {"*/*"}},
		AllowOffsite: true,
		Stream:       true,
		SpoolDir:     d.spoolDir,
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

// isLoss reports whether a file may well exist, though it could not be had. As with a page, it does not if the site has
// said so, and is not wanted if the crawl has skipped it, say for robots.txt.
func isLoss(err error) bool {
	if status, ok := errors.AsType[*spider.StatusError](err); ok {
		return status.Status >= http.StatusInternalServerError ||
			status.Status == http.StatusRequestTimeout || status.Status == http.StatusTooManyRequests
	}
	_, skipped := errors.AsType[*spider.SkipError](err)
	return !skipped
}
