package cli

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"github.com/spf13/pflag"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/middleware/assets"
	"github.com/trawl/trawl/scraper/objects"
	"github.com/trawl/trawl/spider"
)

// An Archive is a file that keeps a crawl's exchanges.
type Archive interface {
	Open() error
	Middleware(next middleware.Fetch) middleware.Fetch
	Close() error
}

// WARC makes --warc work. Pass warc.New.
func WARC[A Archive](newArchive func(path string) (A, error)) Option {
	return func(a *app) {
		a.archive.newArchive = func(path string) (Archive, error) { return newArchive(path) }
	}
}

// archiveTopic is what is kept of the responses themselves: the archive, and the files of "crawl site".
type archiveTopic struct {
	path       string
	assets     bool
	newArchive func(path string) (Archive, error)
}

func (t *archiveTopic) define(_ *app, flags *pflag.FlagSet) {
	flags.StringVar(&t.path, "warc", "", "add each exchange, without credentials, to `FILE`.warc.gz or .warc, which may be at s3://")
	flags.BoolVar(&t.assets, "assets", false, "with --warc, also fetch each page's images, styles and scripts")
}

func (t *archiveTopic) apply(a *app, p *plan) error {
	if t.assets && t.path == "" {
		return usage(errors.New("--assets is for an archive; add --warc FILE.warc.gz"))
	} else if t.assets {
		addAssets(p)
	}
	if err := a.downloads.apply(a, p); err != nil || t.path == "" {
		return err
	}
	if t.newArchive == nil {
		return usage(leftOut("WARC", "middleware/warc", "cli.WARC(warc.New)"))
	}
	archive, err := t.newArchive(t.path) // to have its name checked; it is made again when that is filled in
	if err != nil {
		return usage(err)
	}
	p.config.Wire = append(slices.Clip(p.config.Wire), func(next middleware.Fetch) middleware.Fetch {
		fetch := sync.OnceValue(func() middleware.Fetch { return archive.Middleware(next) })
		return func(ctx context.Context, req *spider.Request) (*spider.Response, error) { return fetch()(ctx, req) }
	})
	open := func(path string) (err error) {
		if archive, err = t.newArchive(path); err != nil {
			return err
		}
		if err = archive.Open(); err == nil {
			p.cleanup = append(p.cleanup, archive.Close)
		}
		return err
	}
	if isS3(t.path) {
		return usage(t.inBucket(a, p, open))
	}
	return a.outputFile(p, "--warc", t.path, open)
}

// addAssets also makes lost assets a loss of the crawl's, as lost downloads are.
func addAssets(p *plan) {
	p.config.Spider = append(slices.Clip(p.config.Spider), assets.New())
	p.before = append(p.before, func(eng *engine.Engine[any]) error {
		p.cleanup = append(p.cleanup, func() error {
			counts := eng.Stats().Counts
			if lost := counts[assets.CountLost]; float64(lost) > p.config.Tolerate*float64(lost+counts[assets.CountFetched]) {
				return exitError{fmt.Errorf("the archive lacks %s that could not be had", quantity(lost, "asset")), exitLost}
			}
			return nil
		})
		return nil
	})
}

// inBucket has the archive written as a staged file, which is uploaded at the end.
func (t *archiveTopic) inBucket(a *app, p *plan, open func(path string) error) error {
	url, staging, err := a.staged(p, t.path, false)
	if err != nil {
		return err
	}
	bucket, key, err := a.bucketOf(url)
	if err != nil {
		return fmt.Errorf("--warc: %w", err)
	}
	explain := func(err error) error {
		if err == nil {
			return nil
		}
		return refusedIsUsage(fmt.Errorf("--warc %s: %w", url, err))
	}
	if err := objects.CheckKey(key); err != nil {
		return explain(err)
	}
	if err := a.claim(p, "--warc", url); err != nil {
		return err
	}
	return p.fillName("--warc", key, func(ctx context.Context, key string) error {
		folder, err := objects.Stage(ctx, bucket, key, staging)
		if err != nil {
			return explain(err)
		}
		name, opened := path.Base(key), false
		p.cleanup = append(p.cleanup, func() error { // after the archive's own
			if opened {
				if err := folder.Upload(context.WithoutCancel(ctx), name, false); err != nil {
					return fmt.Errorf("--warc %s: %w", url, err)
				}
			} else if !folder.Fresh {
				return nil
			}
			return folder.Discard()
		})
		if err = folder.Download(ctx, name); err == nil {
			err = open(filepath.Join(folder.Dir, name))
		}
		opened = err == nil
		return explain(err)
	})
}
