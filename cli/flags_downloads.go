package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/scraper/media"
	"github.com/trawl/trawl/scraper/objects"
	"github.com/trawl/trawl/scraper/stage"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/site"
)

// filesSuffix makes the name of the field that says what became of another's URLs.
const filesSuffix = "_files"

// downloadFlags are the flags of "crawl site" that download files.
type downloadFlags struct {
	fields     []string
	dir        string
	thumbnails []int
	options    media.Options

	// One downloader serves all fields and the callback, so that they share each download.
	download func(context.Context, fileBatch) (fileBatch, error)

	mu             sync.Mutex
	saved, faulted int64 // counted for each item that has the file
	example        string
}

// A fileBatch is URLs to download, and what became of them.
type fileBatch struct {
	urls  []string
	files []media.File
}

func (d *downloadFlags) defineOn(flags *pflag.FlagSet) {
	flags.StringSliceVar(&d.fields, "download", nil, "download the URLs in `FIELD`, and list them in FIELD"+filesSuffix)
	flags.StringVar(&d.dir, "download-dir", "files", "keep downloaded files in `DIR` or under s3://BUCKET/FOLDER")
	flags.IntSliceVar(&d.thumbnails, "thumbnail", nil, "also keep downloaded images shrunk to `PIXELS` a side")
}

// names returns the fields to download, as the items name them.
func (d *downloadFlags) names() (names []string) {
	for _, field := range d.fields {
		names = append(names, strings.TrimSuffix(strings.TrimSpace(field), "[]"))
	}
	return names
}

func (d *downloadFlags) addTo(s *spider.Spider[site.Item], f *site.File) error {
	if len(d.fields) == 0 {
		if len(d.thumbnails) > 0 {
			return errors.New("--thumbnail is for downloaded images; add --download FIELD")
		}
		return nil
	}
	for _, side := range d.thumbnails {
		if side < 1 {
			return fmt.Errorf("--thumbnail %d: give at least 1 pixel", side)
		}
		d.options.Thumbnails = append(d.options.Thumbnails, image.Pt(side, side))
	}
	names := f.FieldNames()
	known := names != nil
	for _, field := range d.names() {
		if known && !slices.Contains(names, field) {
			return fmt.Errorf("--download %s: no such field; add one like --field '%[1]s=img::attr(src)'", field)
		}
		if slices.Contains(names, field+filesSuffix) {
			return fmt.Errorf("--download %s: the name %[1]s%s is taken; rename that field", field, filesSuffix)
		}
		names = append(names, field+filesSuffix)
		if s.Pipe(d.stage(field)); known {
			s.HasFields(field + filesSuffix)
		}
	}
	return nil
}

func (d *downloadFlags) apply(a *app, p *plan) (err error) {
	if len(d.fields) == 0 {
		return nil
	}
	p.summary = append(p.summary, d.summary)
	dir := d.dir
	if isS3(dir) {
		if d.options.Bucket, dir, err = a.bucketOf(dir); err != nil {
			return usage(fmt.Errorf("--download-dir: %w", err))
		}
		dir = cmp.Or(strings.TrimSuffix(dir, "/"), ".")
		if err := objects.CheckKey(dir); err != nil && dir != "." {
			return usage(fmt.Errorf("--download-dir %s: %w", d.dir, err))
		}
	} else if scheme := schemeOf(dir); scheme != "" {
		return usage(fmt.Errorf("--download-dir cannot write to %s://; give a folder or an s3:// URL", scheme))
	}
	// Found out now, a place that cannot be written costs no item.
	return p.fillName("--download-dir", dir, func(ctx context.Context, dir string) error {
		d.dir, d.options.Dir = dir, dir
		d.download = media.Download(d.options, func(b fileBatch) []string { return b.urls },
			func(_ fileBatch, files []media.File) fileBatch { return fileBatch{files: files} })
		if d.options.Bucket == nil {
			return os.MkdirAll(cmp.Or(dir, "."), 0o777)
		}
		d.dir = d.options.Bucket.URL(dir)
		if err := d.options.Bucket.Check(ctx, path.Join(dir, "file")); err != nil {
			return refusedIsUsage(fmt.Errorf("--download-dir %s: %w", d.dir, err))
		}
		return nil
	})
}

func (d *downloadFlags) stage(field string) stage.Func[site.Item] {
	return func(ctx context.Context, item site.Item) (site.Item, error) {
		got, err := d.download(ctx, fileBatch{urls: item.Texts(field)})
		d.count(got.files)
		return item.With(field+filesSuffix, got.files), err
	}
}

// isFile reports whether a link has been downloaded as something other than a page.
func (d *downloadFlags) isFile(ctx context.Context, url string) bool {
	got, err := d.download(ctx, fileBatch{urls: []string{url}})
	return err == nil && !slices.Contains([]string{"", "text/html", "application/xhtml+xml"}, got.files[0].Type)
}

func (d *downloadFlags) count(files []media.File) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, file := range files {
		if file.Path != "" {
			d.saved++
		}
		if file.Error != "" {
			d.faulted++
			d.example = weburl.HideSecrets(file.Error)
		}
	}
}

func (d *downloadFlags) summary(stats engine.Stats) []string {
	switch {
	case stats.NothingToDo:
		return nil
	case d.faulted == 0:
		return []string{summaryLine("files", fmt.Sprintf("%s in %s", humanize.Comma(d.saved), d.dir))}
	}
	counts := fmt.Sprintf("%s in %s, %s on the items", humanize.Comma(d.saved), d.dir, quantity(d.faulted, "error"))
	return []string{summaryLine("files", counts), summaryLine("", "e.g. "+d.example)}
}
