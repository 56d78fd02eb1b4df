package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	placeholders "github.com/trawl/trawl/internal/placeholder"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/scraper/feed"
)

// Formats lets -o and -O write further kinds of file, such as xlsx.Format{} and parquet.Format{}.
func Formats(formats ...feed.Format) Option {
	return func(a *app) { a.output.options.Formats = append(a.output.options.Formats, formats...) }
}

// A NewSink returns the sink for an output's whole URL. Replace says that it was given with -O.
type NewSink func(url string, replace bool) (scraper.Sink, error)

// Sink lets -o and -O name URLs of a scheme, such as "kafka". The error of newSink is a fault in the arguments.
func Sink(scheme string, newSink NewSink) Option {
	return func(a *app) {
		if a.output.schemes == nil {
			a.output.schemes = map[string]NewSink{}
		}
		a.output.schemes[strings.ToLower(scheme)] = newSink
	}
}

// outputTopic is where the items go.
type outputTopic struct {
	add, replace []string
	options      feed.Options
	types        scraper.FieldTypes // as the command knows them, before the crawl
	schemes      map[string]NewSink
	fill         fillSettings
}

func (t *outputTopic) define(_ *app, flags *pflag.FlagSet) {
	flags.StringArrayVarP(&t.add, "output", "o", nil,
		"add the items to `FILE`, in the format of its extension or of FILE:FORMAT; - is standard output")
	flags.StringArrayVarP(&t.replace, "overwrite", "O", nil, "replace `FILE` with the items")
	flags.StringSliceVar(&t.options.Fields, "columns", nil, "write only the fields `A,B` to files, in that order")
	flags.Var(count(&t.options.BatchItems, 0), "batch-items", "start another file after this many items")
	flags.Var(size(&t.options.BatchSize), "batch-size", "start another file at this size before compression")
	flags.BoolVar(&t.options.Verbatim, "verbatim", false, "put no ' before CSV cells that a spreadsheet would run")
	t.fill.define(flags)
}

// outputs returns what -o and then -O name, or else standard output.
func (t *outputTopic) outputs() []string {
	if outputs := slices.Concat(t.add, t.replace); len(outputs) > 0 {
		return outputs
	}
	return []string{"-"}
}

func (t *outputTopic) toStdout() bool {
	return slices.ContainsFunc(t.outputs(), func(output string) bool {
		path, _ := splitFormat(output)
		return path == "-"
	})
}

// splitFormat reads PATH or PATH:FORMAT. Standard output is "-".
func splitFormat(output string) (path, format string) {
	path = output
	if parts := regexp.MustCompile(`^(.+):((?i)[a-z]+(\.gz|\.zst)?)$`).FindStringSubmatch(output); parts != nil {
		path, format = parts[1], parts[2]
	}
	if isStdout(path) {
		path = "-"
	}
	return path, format
}

func isStdout(path string) bool { return path == "-" || path == "/dev/stdout" }

func (t *outputTopic) apply(a *app, p *plan) error {
	for i, name := range t.options.Fields {
		t.options.Fields[i] = strings.TrimSpace(name)
	}
	t.options.Types, a.database.options.Types = t.types, t.types
	var feeds []string
	for i, output := range t.outputs() {
		replace := i >= len(t.add)
		sink, err := t.sinkFor(a, p, output, replace)
		if sink == nil && err == nil {
			path, format := splitFormat(output)
			options := t.options
			options.Replace, options.Format, options.Name = replace, format, feedName(path, feeds)
			sink, err = newFeed(a, p.recipe.Name(), path, options)
			if slices.Contains(feeds, path) {
				err = fmt.Errorf("output %s is given twice", path)
			}
			feeds = append(feeds, path)
		}
		if err != nil {
			return usage(err)
		}
		p.sinks = append(p.sinks, sink)
	}
	if len(feeds) == 0 && (len(t.options.Fields) > 0 || t.options.BatchItems > 0 || t.options.BatchSize > 0) {
		return usage(errors.New("--columns, --batch-items and --batch-size are for files, not for a database"))
	}
	return t.fill.apply(a, p)
}

// sinkFor returns nil for an output that is a feed.
func (t *outputTopic) sinkFor(a *app, p *plan, output string, replace bool) (scraper.Sink, error) {
	if newSink := t.schemes[schemeOf(output)]; newSink != nil {
		return newSink(output, replace)
	}
	return a.database.sinkFor(a, p, output, replace)
}

// schemeOf returns "" for a path.
func schemeOf(output string) string {
	if scheme, _, isURL := strings.Cut(output, "://"); isURL {
		return strings.ToLower(scheme)
	}
	return ""
}

// feedName tells a feed from earlier ones that have its name in other folders. It is empty if there are none.
func feedName(path string, earlier []string) (name string) {
	namesakes := 1
	for _, other := range earlier {
		if filepath.Base(other) == filepath.Base(path) {
			namesakes++
			name = fmt.Sprintf("%s (%d)", filepath.Base(path), namesakes)
		}
	}
	return name
}

func newFeed(a *app, spiderName, path string, options feed.Options) (scraper.Sink, error) {
	if path == "-" {
		if err := a.files.redirected("standard output", a.stdout, true); err != nil {
			return nil, err
		}
		return feed.Stream(a.stdout, options)
	}
	if err := checkFilePattern("output", path); err != nil {
		return nil, err
	}
	sink, err := feed.New(path, options)
	if err != nil {
		return nil, err
	}
	claim := func(itemType string) error {
		file := fileAt("output "+path, placeholders.FillType(placeholders.FillSpider(path, spiderName), itemType))
		file.written, file.batches = true, options.BatchItems > 0 || options.BatchSize > 0
		return a.files.add(file)
	}
	if strings.Contains(path, placeholders.Type) {
		return typedFeed{fileFeed{sink}, claim, map[string]bool{}}, nil
	}
	return fileFeed{sink}, claim("")
}

// A fileFeed is a feed for which a file that it cannot use is a fault in the arguments.
type fileFeed struct{ *feed.Feed }

func (f fileFeed) Open(ctx context.Context, job scraper.Job) error {
	err := f.Feed.Open(ctx, job)
	if errors.As(err, new(*feed.UnfitError)) || errors.Is(err, fs.ErrPermission) {
		return usage(err)
	}
	return err
}

// A typedFeed has a file for each type of item, whose name is known only when the first such item comes.
type typedFeed struct {
	fileFeed
	claim   func(itemType string) error
	claimed map[string]bool
}

func (f typedFeed) Write(ctx context.Context, items []scraper.Item) error {
	for _, item := range items {
		if !f.claimed[item.Type] {
			if err := f.claim(item.Type); err != nil {
				return err
			}
			f.claimed[item.Type] = true
		}
	}
	return f.Feed.Write(ctx, items)
}
