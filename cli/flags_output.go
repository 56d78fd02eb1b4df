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

	"github.com/trawl/trawl/engine"
	placeholders "github.com/trawl/trawl/internal/placeholder"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/scraper/feed"
	"github.com/trawl/trawl/scraper/objects"
	"github.com/trawl/trawl/scraper/pages"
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
	newBucket    func(name string, getenv func(string) string) (objects.Bucket, error)
	schemes      map[string]NewSink
	fill         fillSettings

	// These are for a command whose items are findings.
	mayBeEmpty bool // none is a result too
	hasReport  bool // it shows them itself, so standard output is not the default
	unmetered  bool // how often their fields are filled says nothing
}

func (t *outputTopic) define(_ *app, flags *pflag.FlagSet) {
	flags.StringArrayVarP(&t.add, "output", "o", nil,
		"add the items to `FILE` or s3://BUCKET/KEY, in the format of its extension or of FILE:FORMAT; - is standard output")
	flags.StringArrayVarP(&t.replace, "overwrite", "O", nil, "replace `FILE` with the items; DIR/{path}.md is a file for each page")
	flags.StringSliceVar(&t.options.Fields, "columns", nil,
		"write only the fields `A,B`, in that order; TYPE.A for one type of item")
	flags.Var(count(&t.options.BatchItems, 0), "batch-items", "start another file after this many items")
	flags.Var(size(&t.options.BatchSize), "batch-size", "start another file at this size before compression")
	flags.BoolVar(&t.options.Verbatim, "verbatim", false, "put no ' before CSV cells that a spreadsheet would run")
	t.fill.define(flags)
}

// outputs returns what -o and then -O name, or else standard output.
func (t *outputTopic) outputs() []string {
	if outputs := slices.Concat(t.add, t.replace); len(outputs) > 0 || t.hasReport {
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
	for _, names := range [][]string{t.options.Fields, a.database.options.Key} {
		for i, name := range names {
			names[i] = strings.TrimSpace(name)
		}
	}
	t.options.Types, a.database.options.Types = t.types, t.types
	t.options.MayBeEmpty, a.database.options.MayBeEmpty = t.mayBeEmpty, t.mayBeEmpty
	if t.mayBeEmpty || a.state.onlyNews() { // whatever reads the file each night must find its columns on a quiet one
		program, err := p.recipe.Build(p.args)
		if err != nil {
			return usage(err)
		}
		if t.options.EmptyColumns = program.Fields; a.state.changes && program.Fields != nil {
			t.options.EmptyColumns = append(slices.Clip(program.Fields), engine.ChangeField)
		}
	}
	hasFeed := slices.ContainsFunc(t.outputs(), a.isFeed)
	var tableColumns []string
	if !hasFeed {
		tableColumns = t.options.Fields
	}
	var feeds []string
	for i, output := range t.outputs() {
		replace := i >= len(t.add)
		db, err := a.database.choose(output)
		switch path, _ := splitFormat(output); {
		case t.schemes[schemeOf(output)] != nil:
			var sink scraper.Sink
			sink, err = t.schemes[schemeOf(output)](output, replace)
			p.sinks = append(p.sinks, sink)
		case err != nil:
		case db.newSink != nil:
			err = a.database.add(a, p, db, replace, tableColumns)
		case slices.Contains(feeds, path):
			err = fmt.Errorf("output %s is given twice", path)
		case isPages(output):
			feeds, err = append(feeds, path), addPages(p, output)
		default:
			feeds, err = append(feeds, path), t.addFeed(a, p, output, replace, feedName(path, feeds))
		}
		if err != nil {
			return usage(err)
		}
	}
	switch {
	case !hasFeed && (t.options.BatchItems > 0 || t.options.BatchSize > 0):
		return usage(errors.New("--batch-items and --batch-size are for files of items, and no output is one"))
	case !hasFeed && len(t.options.Fields) > 0 && len(a.database.addresses) == 0:
		return usage(errors.New("--columns is for files of items and for databases, and no output is one"))
	}
	summary := p.summary
	err := t.fill.apply(a, p)
	if t.unmetered {
		p.summary = summary
	}
	return err
}

func (a *app) isFeed(output string) bool {
	db, err := a.database.choose(output)
	return err == nil && db.newSink == nil && a.output.schemes[schemeOf(output)] == nil && !isPages(output)
}

func isPages(output string) bool {
	return schemeOf(output) == "" && strings.Contains(output, pages.Path)
}

func addPages(p *plan, pattern string) error {
	sink, err := pages.New(pattern)
	if err != nil {
		return err
	}
	program, err := p.recipe.Build(p.args)
	if err != nil {
		return err
	}
	if program.Fields != nil && !(slices.Contains(program.Fields, "url") && slices.Contains(program.Fields, "markdown")) {
		return fmt.Errorf("output %s needs items with the fields url and markdown, as --markdown gives", pattern)
	}
	p.sinks = append(p.sinks, sink)
	p.summary = append(p.summary, func(engine.Stats) []string {
		if n, example := sink.Renamed(); n > 0 {
			return []string{summaryLine("warning", quantity(n, "page")+" had the name of another file, and got a hash: "+example)}
		}
		return nil
	})
	return nil
}

func (t *outputTopic) addFeed(a *app, p *plan, output string, replace bool, name string) (err error) {
	path, format := splitFormat(output)
	options := t.options
	options.Replace, options.Format, options.Name = replace, format, name
	if options.Fields, options.FieldsByType, err = splitByType(p, options.Fields); err != nil {
		return err
	}
	switch {
	case isS3(path):
		path, options.Staging, err = a.staged(p, path, replace)
	case path != "-":
		err = checkFilePattern("output", path)
	}
	if err != nil {
		return err
	}
	sink, err := newFeed(a, p.recipe.Name(), path, options)
	p.sinks = append(p.sinks, sink)
	return err
}

// newSink returns a sink that adds to an output as -o would, but with no flags and no regard to other outputs. Files
// for a bucket wait under staging.
func (a *app) newSink(output, staging string, types scraper.FieldTypes) (scraper.Sink, error) {
	if newSink := a.output.schemes[schemeOf(output)]; newSink != nil {
		return newSink(output, false)
	}
	switch db, err := a.database.choose(output); {
	case err != nil:
		return nil, err
	case db.newSink != nil:
		return db.newSink(db.address, scraper.TableOptions{Types: types})
	case isPages(output):
		return pages.New(output)
	}
	path, format := splitFormat(output)
	return a.feedAt(path, feed.Options{Format: format, Formats: a.output.options.Formats, Types: types, Staging: staging})
}

// feedAt returns the feed for a file or an object.
func (a *app) feedAt(path string, options feed.Options) (_ fileFeed, err error) {
	if isS3(path) {
		if strings.Contains(path, pages.Path) {
			return fileFeed{}, errors.New("a file for each page cannot go to a bucket; name a folder, or one object such as pages.jsonl")
		}
		if options.Bucket, path, err = a.bucketOf(path); err != nil {
			return fileFeed{}, err
		}
	}
	sink, err := feed.New(path, options)
	return fileFeed{sink}, err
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
	sink, err := a.feedAt(path, options)
	if err != nil {
		return nil, err
	}
	claim := func(itemType string) error {
		file := fileAt("output "+path, placeholders.FillType(placeholders.FillSpider(path, spiderName), itemType))
		file.written, file.batches = true, options.BatchItems > 0 || options.BatchSize > 0
		return a.files.add(file)
	}
	if strings.Contains(path, placeholders.Type) {
		return typedFeed{sink, claim, map[string]bool{}}, nil
	}
	return sink, claim("")
}

// A fileFeed is a feed for which a file that it cannot use is a fault in the arguments.
type fileFeed struct{ *feed.Feed }

func (f fileFeed) Open(ctx context.Context, job scraper.Job) error {
	err := f.Feed.Open(ctx, job)
	if errors.As(err, new(*feed.UnfitError)) || errors.Is(err, fs.ErrPermission) {
		return usage(err)
	}
	return refusedIsUsage(err)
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
