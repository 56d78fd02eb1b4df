package cli

import (
	"slices"

	"github.com/spf13/pflag"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/middleware"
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
	newArchive func(path string) (Archive, error)
}

func (t *archiveTopic) define(_ *app, flags *pflag.FlagSet) {
	flags.StringVar(&t.path, "warc", "", "add each exchange, without credentials, to `FILE`.warc.gz or .warc")
}

func (t *archiveTopic) apply(a *app, p *plan) error {
	p.summary = append(p.summary, a.downloads.summary)
	if t.path == "" {
		return nil
	}
	if t.newArchive == nil {
		return usage(leftOut("WARC", "middleware/warc", "cli.WARC(warc.New)"))
	}
	archive, err := t.newArchive(t.path)
	if err != nil {
		return usage(err)
	}
	p.config.Wire = append(slices.Clip(p.config.Wire), archive.Middleware)
	p.before = append(p.before, func(*engine.Engine[any]) error {
		err := archive.Open()
		if err == nil {
			p.cleanup = append(p.cleanup, archive.Close)
		}
		return err
	})
	return a.files.write("--warc", t.path)
}
