package feed

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/placeholder"
)

// checkReplacement is the [scraper.Check] of a feed that replaces: no items must not take the place of some. A run that
// gives only news may have none, and so may one worker among several.
func (f *files) checkReplacement(ctx context.Context, jobItems int64) error {
	if f.checked = true; f.staging != nil {
		f.staging.ctx = ctx
	}
	if worker := f.job.Repeats && !f.job.Checkpoints; worker && jobItems > 0 {
		return nil
	}
	name, err := f.wouldEmpty()
	if err == nil && name != "" {
		err = fmt.Errorf("there are no items to put in place of those in %s, so it stays; remove it if that is right", name)
	}
	return f.wrap(err)
}

// wouldEmpty returns an old file that holds items, if the feed has none to replace it with.
func (f *files) wouldEmpty() (name string, err error) {
	if f.options.MayBeEmpty || f.job.Incremental || f.job.Finished && len(f.series) == 0 && f.job.Position == nil {
		return "", nil
	}
	keys, err := f.seriesSoFar()
	if err != nil {
		return "", err
	}
	for _, key := range keys {
		s := f.series[key]
		if s == nil {
			s = newSeries(f, key, progress{Replacing: true})
		}
		if f.staging != nil {
			if url, err := s.objectWithItems(); url != "" || err != nil {
				return url, err
			}
			continue
		}
		if !s.Replacing || s.Batch > 1 || s.spooled() {
			continue
		}
		old, err := s.inventory(".", s.fileName)
		if err != nil {
			return "", err
		}
		for _, batch := range old.batches {
			name, holds := fillBatch(s.fileName, batch), true // A file that cannot be read may hold anything.
			_ = f.journal.Read(name, func(file *io.SectionReader) error {
				holds = f.holdsItems(file)
				return nil
			})
			if holds {
				return name, nil
			}
		}
	}
	return "", nil
}

// typeList names the hidden file with the types that this spider has had files for, one on each line. A name such as
// {type}.csv fits any table in the folder, so only this list can tell which are left from an earlier crawl.
func (f *files) typeList() string {
	return "." + f.name + "." + placeholder.Value(f.job.Spider) + ".types"
}

// seriesSoFar returns the keys of this crawl's series, and of earlier ones that replaced the same files.
func (f *files) seriesSoFar() ([]string, error) {
	keys := slices.Collect(maps.Keys(f.series))
	if f.keys == nil {
		return keys, nil
	}
	listed, err := os.ReadFile(f.journal.Path(f.typeList()))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for key := range strings.FieldsSeq(string(listed)) {
		keys = append(keys, placeholder.Value(key))
	}
	slices.Sort(keys)
	return slices.Compact(keys), nil
}

func (f *files) saveTypeList() error {
	keys, err := f.seriesSoFar()
	if err == nil && len(keys) > 0 {
		_, err = f.journal.Replace(f.typeList(), func(w io.Writer) error {
			_, err := fmt.Fprintln(w, strings.Join(keys, "\n"))
			return err
		})
	}
	return err
}

// holdsItems reports whether a file is more than the format makes of no items, such as a header alone.
func (f *files) holdsItems(file *io.SectionReader) bool {
	var empty bytes.Buffer
	columns, err := f.format.Inspect(file)
	if err != nil || f.format.Merge(&empty, noFile(), columns, slices.Values([][]byte{})) != nil {
		return true
	}
	return file.Size() > 0 && file.Size() != int64(empty.Len())
}
