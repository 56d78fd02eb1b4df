package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/scraper/feed"
)

// Formats lets -o and -O write further kinds of file, such as xlsx.Format{} and parquet.Format{}.
func Formats(formats ...feed.Format) Option {
	return func(a *app) { a.output.options.Formats = append(a.output.options.Formats, formats...) }
}

// outputTopic is where the items go.
type outputTopic struct {
	add, replace []string
	options      feed.Options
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
	if path == "/dev/stdout" {
		path = "-"
	}
	return path, format
}

func (t *outputTopic) apply(a *app, p *plan) error {
	for i, name := range t.options.Fields {
		t.options.Fields[i] = strings.TrimSpace(name)
	}
	var files []string
	for i, output := range t.outputs() {
		replace := i >= len(t.add)
		sink, isDatabase, err := a.database.sinkFor(output, replace)
		if !isDatabase {
			sink, err = t.newFeed(a, output, replace, &files)
		}
		if err != nil {
			return usage(err)
		}
		p.sinks = append(p.sinks, sink)
	}
	if len(files) == 0 && (len(t.options.Fields) > 0 || t.options.BatchItems > 0 || t.options.BatchSize > 0) {
		return usage(errors.New("--columns, --batch-items and --batch-size are for files, and the output is a database"))
	}
	written := slices.Concat(files, a.database.addresses)
	if stats, err := filepath.Abs(a.report.statsFile); err == nil && slices.Contains(written, stats) {
		return usage(fmt.Errorf("--stats %s would overwrite the items; name another file", a.report.statsFile))
	}
	return t.fill.apply(a, p)
}

// newFeed returns the sink for an output that is no database, and adds its absolute path to files.
func (t *outputTopic) newFeed(a *app, output string, replace bool, files *[]string) (scraper.Sink, error) {
	path, format := splitFormat(output)
	options := t.options
	options.Replace, options.Format = replace, format
	file, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	namesakes := 0
	for _, other := range *files {
		if other == file {
			return nil, fmt.Errorf("output %s is given twice", path)
		} else if filepath.Base(other) == filepath.Base(file) {
			namesakes++
			options.Name = fmt.Sprintf("%s (%d)", filepath.Base(file), namesakes+1)
		}
	}
	*files = append(*files, file)
	if path == "-" {
		return feed.Stream(a.stdout, options)
	}
	if !strings.Contains(filepath.Dir(path), "{") { // A folder with a placeholder is made.
		err = checkFilePath("output", cmp.Or(path, "."))
	}
	sink, invalid := feed.New(path, options)
	return fileFeed{sink}, cmp.Or(err, invalid)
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
