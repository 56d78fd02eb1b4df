package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/scraper/media"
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

	mu             sync.Mutex
	saved, faulted int64 // counted for each item that has the file
	example        string
}

func (d *downloadFlags) defineOn(flags *pflag.FlagSet) {
	flags.StringSliceVar(&d.fields, "download", nil, "download the URLs in `FIELD`, and list them in FIELD"+filesSuffix)
	flags.StringVar(&d.dir, "download-dir", "files", "keep downloaded files in `DIR`")
	flags.IntSliceVar(&d.thumbnails, "thumbnail", nil, "also keep downloaded images shrunk to `PIXELS` a side")
}

// names returns the fields to download, as the items name them.
func (d *downloadFlags) names() (names []string) {
	for _, field := range d.fields {
		names = append(names, strings.TrimSuffix(strings.TrimSpace(field), "[]"))
	}
	return names
}

func (d *downloadFlags) addTo(s *spider.Spider[site.Item], options site.Options) error {
	if len(d.fields) == 0 {
		if len(d.thumbnails) > 0 {
			return errors.New("--thumbnail is for downloaded images; add --download FIELD")
		}
		return nil
	}
	files := media.Options{Dir: d.dir}
	for _, side := range d.thumbnails {
		if side < 1 {
			return fmt.Errorf("--thumbnail %d: give at least 1 pixel", side)
		}
		files.Thumbnails = append(files.Thumbnails, image.Pt(side, side))
	}
	names := []string{"url"}
	for _, spec := range options.Fields {
		name, _, _ := strings.Cut(spec, "=")
		names = append(names, strings.TrimSuffix(strings.TrimSpace(name), "[]"))
	}
	for _, field := range options.Files {
		if !slices.Contains(names, field) {
			return fmt.Errorf("--download %s: no such field; add one like --field '%[1]s=img::attr(src)'", field)
		}
		if slices.Contains(names, field+filesSuffix) {
			return fmt.Errorf("--download %s: the name %[1]s%s is taken; rename that field", field, filesSuffix)
		}
		names = append(names, field+filesSuffix)
		s.Pipe(d.stage(field, files)).HasFields(field + filesSuffix)
	}
	// Found out now, a folder that cannot be made costs no item.
	s.OnOpen(func(context.Context) error { return os.MkdirAll(cmp.Or(d.dir, "."), 0o777) })
	return nil
}

func (d *downloadFlags) stage(field string, options media.Options) stage.Func[site.Item] {
	urls := func(item site.Item) []string { return item.Texts(field) }
	return media.Download(options, urls, func(item site.Item, files []media.File) site.Item {
		d.count(files)
		return item.With(field+filesSuffix, files)
	})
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
			d.example = file.Error
		}
	}
}

func (d *downloadFlags) summary(stats engine.Stats) []string {
	switch {
	case len(d.fields) == 0 || stats.NothingToDo:
		return nil
	case d.faulted == 0:
		return []string{summaryLine("files", fmt.Sprintf("%s in %s", humanize.Comma(d.saved), d.dir))}
	}
	counts := fmt.Sprintf("%s in %s, %s on the items", humanize.Comma(d.saved), d.dir, quantity(d.faulted, "error"))
	return []string{summaryLine("files", counts), summaryLine("", "e.g. "+d.example)}
}
