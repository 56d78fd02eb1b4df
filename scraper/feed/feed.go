// Package feed writes items to files, in the format that a file's extension names. It is the end of an item's way.
//
// Plain text files grow in place and are valid after every batch. What cannot be appended (a compressed or binary
// file, a replacement, a row with a new column) waits as JSON Lines in a spool, and is merged into a new file that is
// renamed over the old. Every change passes through an undo journal, so that after a crash a feed goes back to its last
// committed position, whatever its format. Spools and journal are in a hidden folder beside the file.
package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/trawl/trawl/internal/placeholder"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/scraper/feed/internal/journal"
	"github.com/trawl/trawl/scraper/objects"
)

// Options adjust a feed. The zero value adds every field of every item to one file.
type Options struct {
	// Replace starts the file anew. The old one stays until the new one is ready, and also if the crawl fails.
	// A crawl that has no items to put in place of some fails.
	Replace bool
	// MayBeEmpty lets a crawl with no items replace the file all the same.
	MayBeEmpty bool
	// EmptyColumns are those of a file that is replaced with no items, unless Fields names them.
	EmptyColumns []string
	// Fields, if set, are the only ones to write, in this order. One that an item lacks is null.
	Fields []string
	// FieldsByType takes the place of Fields for the items of some Go types, by name.
	FieldsByType map[string][]string
	// Types gives fields their type in xlsx and Parquet.
	Types scraper.FieldTypes
	// Type, if set, names the Go type of the only items to write.
	Type string
	// BatchItems and BatchSize, if set, limit a file to so many items, or to so many bytes before compression. The
	// feed goes on in the file with the next number.
	BatchItems, BatchSize int64
	// Verbatim leaves out the apostrophe that keeps a CSV or TSV cell from being run as a formula.
	Verbatim bool
	// Format, if set, takes the place of the file's extension, as in "csv" or "jsonl.gz".
	Format string
	// Formats are those to know beside the built-in ones.
	Formats []Format
	// Bucket, if set, makes the path a key in it. The files are uploaded when they are whole.
	Bucket objects.Bucket
	// Staging is where those files wait, which a job that can be resumed must keep. The default is a temporary folder.
	Staging string
	// Name tells the feed from the job's other sinks. The default is the file's name without its folder, so that a
	// job and its files can be moved.
	Name string
}

func (o Options) rotates() bool { return o.BatchItems > 0 || o.BatchSize > 0 }

// An UnfitError says that items cannot be added to an existing file, which is left as it is.
//
// That is so for JSON Lines whose first line is not one value, and JSON that is not one whole list; for CSV that is not
// UTF-8, or has an open quote or bare CR line ends; for XML with another root or encoding, or anything after the root;
// and for a table with a title above its header, a repeated column name, or without one of [Options.Fields].
type UnfitError struct {
	Name string
	Err  error
}

func (e *UnfitError) Error() string {
	return fmt.Sprintf("cannot add to %s: %v; mend it, replace it or name another file", e.Name, e.Err)
}

func (e *UnfitError) Unwrap() error { return e.Err }

// A Feed is a [scraper.ResumableSink] that writes to a file, or to a series of them.
type Feed struct {
	path    string
	options Options
	format  Format
	chooser *chooser
	probe   journal.Probe

	opened bool
	// Open sets one of these.
	files  *files
	stream *stream

	staging      *staging // nil without a bucket
	lastPosition []byte   // of a job that has nothing left to upload
}

// New returns a feed for path, which may hold the placeholders {spider}, {time}, {type} and {batch}. It changes no
// file. A path that is a pipe or a device takes the text formats only, and JSON Lines if its name names none.
func New(path string, options Options) (*Feed, error) {
	f := &Feed{path: path, options: options}
	if err := f.configure(); err != nil {
		return nil, f.wrap(err)
	}
	return f, nil
}

func (f *Feed) configure() (err error) {
	if f.options.BatchItems < 0 || f.options.BatchSize < 0 {
		return errors.New("the limit of a batch is negative")
	}
	if f.chooser, err = newChooser(f.options); err != nil {
		return err
	}
	if f.options.Bucket != nil {
		if err := objects.CheckKey(f.path); err != nil {
			return err
		}
	}
	streams := f.stream != nil || f.options.Bucket == nil && isStream(f.path)
	switch {
	case f.options.Format != "":
		f.format, err = findFormat("."+f.options.Format, f.options)
	case streams && filepath.Ext(f.path) == "":
		f.format, err = findFormat(".jsonl", f.options)
	default:
		f.format, err = findFormat(filepath.Base(f.path), f.options)
	}
	if err != nil {
		return err
	}
	if streams {
		return f.configureStream()
	}
	path, err := checkPattern(f.path, f.options.rotates())
	if err == nil {
		f.path = path
	}
	return err
}

func (f *Feed) wrap(err error) error {
	if err == nil || errors.As(err, new(*scraper.RejectedError)) {
		return err
	}
	if f.options.Bucket != nil {
		return fmt.Errorf("feed %s: %w", f.options.Bucket.URL(f.path), err)
	}
	return fmt.Errorf("feed %s: %w", f.path, err)
}

// Name implements [scraper.ResumableSink].
func (f *Feed) Name() string {
	if f.options.Bucket != nil {
		return "feed " + f.options.Bucket.URL(f.path)
	}
	return "feed " + cmp.Or(f.options.Name, filepath.Base(f.path))
}

// Open refuses a path that cannot be written, and a file that items cannot be added to. On a named pipe it waits for a
// reader.
func (f *Feed) Open(ctx context.Context, job scraper.Job) (err error) {
	if job.NotResumable {
		return f.wrap(scraper.ErrWrapped)
	}
	f.opened = true
	if f.stream != nil {
		return f.wrap(f.stream.open(ctx))
	}
	path := placeholder.Fill(f.path, job.Spider, job.Started)
	if f.options.Bucket != nil {
		return f.wrap(f.openInBucket(ctx, path, job))
	}
	if dir := filepath.Dir(path); dir != filepath.Dir(f.path) {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return f.wrap(err)
		}
	}
	f.files, err = openFiles(f, path, job)
	return f.wrap(err)
}

// Write writes the items, or after an error none of them.
func (f *Feed) Write(ctx context.Context, items []scraper.Item) error {
	if !f.opened {
		return f.wrap(scraper.ErrWrapped)
	}
	if f.stream != nil {
		return f.wrap(f.stream.write(items))
	}
	if f.files == nil {
		return f.wrap(errors.New("the job was finished when the feed was opened"))
	}
	if f.staging != nil {
		f.staging.ctx = ctx
		if err := f.files.uploadBatches(); err != nil {
			return f.wrap(err)
		}
	}
	return f.wrap(f.files.write(items))
}

// Checkpoint implements [scraper.ResumableSink]. A stream has no position.
func (f *Feed) Checkpoint(context.Context) ([]byte, error) {
	if f.files == nil {
		return f.lastPosition, nil
	}
	position, err := f.files.checkpoint()
	return position, f.wrap(err)
}

// Close finishes the files. If it cannot, their items stay in the spool, and the next run that adds to them has them.
func (f *Feed) Close(ctx context.Context, ending scraper.Ending) error {
	switch {
	case f.stream != nil:
		return f.wrap(f.stream.close())
	case f.files == nil:
		return nil
	case f.staging != nil:
		f.staging.ctx = ctx
	}
	return f.wrap(f.files.close(ending))
}
