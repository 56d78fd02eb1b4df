package feed

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/placeholder"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/scraper/feed/internal/journal"
)

const positionVersion = 1

// A position is all that a feed needs to go on.
type position struct {
	Version int
	Point   journal.Point
	Series  map[string]progress
}

// files are what an open feed writes: one series, or one for each type of item.
type files struct {
	*Feed
	job     scraper.Job
	name    string // of the files, with {type} and {batch} still in it
	journal *journal.Journal
	series  map[string]*series
	keys    map[string]string // of the series, by type; nil if there is only one
	broken  error             // says that a failed change could not be undone
	floats  floatFields       // nil unless the format is typed
	checked bool
	closed  bool
}

func openFiles(feed *Feed, path string, job scraper.Job) (*files, error) {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		path = real
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the folder %s does not exist", filepath.Dir(path))
	}
	f := &files{Feed: feed, job: job, name: filepath.Base(path), series: map[string]*series{}}
	if strings.Contains(f.name, placeholder.Type) {
		f.keys = map[string]string{}
	}
	if _, typed := f.format.(TypedFormat); typed {
		f.floats = floatFields{}
	}
	var last position
	var back *journal.Point
	if job.Position != nil {
		if err := json.Unmarshal(job.Position, &last); err != nil || last.Version != positionVersion {
			return nil, errors.New("the job's record of it is in a format that this program cannot read")
		}
		back = &last.Point
	}
	options := journal.Options{
		Dir: dir, Work: "." + f.name + ".part", Probe: feed.probe,
		Durable: job.Checkpoints || job.Repeats, AutoCommit: !job.Checkpoints,
	}
	if f.journal, err = journal.Open(options, back); err != nil {
		return nil, explainChange(err)
	}
	if err := f.change(func() error { return f.open(last) }); err != nil {
		return nil, errors.Join(explainChange(err), f.journal.Close())
	}
	job.Hooks.OnCommit(func() error { return f.wrap(f.committed()) })
	if f.options.Replace {
		job.Hooks.OnCheck(f.checkReplacement)
	}
	return f, nil
}

func explainChange(err error) error {
	if errors.As(err, new(*journal.ChangedError)) {
		return fmt.Errorf("%w since this job wrote it; put it back, name another file for the remaining items, "+
			"or start a new job", err)
	}
	return err
}

func (f *files) open(last position) error {
	if f.options.Replace && f.keys != nil {
		if err := f.staging.download(f.typeList()); err != nil {
			return err
		}
	}
	for key, progress := range last.Series {
		if f.series[key] = newSeries(f, key, progress); progress.File.Size > 0 {
			if err := f.staging.download(f.series[key].file()); err != nil {
				return err
			}
		}
		if err := f.series[key].verify(); err != nil {
			return err
		}
	}
	if f.keys == nil && !f.job.Finished {
		_, err := f.seriesFor("")
		return err
	}
	if f.job.Position != nil {
		return nil
	}
	// An earlier run may have left items of a type that this one never meets, as a finished job meets none.
	left, err := os.ReadDir(f.journal.Path(f.journal.Work))
	for _, entry := range left {
		if !strings.HasSuffix(entry.Name(), spoolSuffix) {
			continue
		}
		if info, err := entry.Info(); err == nil && f.job.Finished && info.ModTime().Before(f.job.Started) {
			continue // It is another job's.
		}
		key, _, _ := strings.Cut(entry.Name(), ".")
		if _, err := f.seriesFor(key); err != nil {
			return err
		}
	}
	return err
}

func (f *files) seriesFor(itemType string) (*series, error) {
	key, known := f.keys[itemType]
	if f.keys == nil {
		key = "items"
	} else if !known {
		key = placeholder.Value(itemType)
		f.keys[itemType] = key
	}
	if s := f.series[key]; s != nil {
		return s, nil
	}
	s := newSeries(f, key, progress{})
	f.series[key] = s
	return s, s.start()
}

func (f *files) progress() map[string]progress {
	all := make(map[string]progress, len(f.series))
	for key, s := range f.series {
		all[key] = s.progress
	}
	return all
}

// change does all that apply does to the files, or nothing.
func (f *files) change(apply func() error) error {
	if f.broken != nil {
		return f.broken
	}
	before := f.progress()
	err := apply()
	if err == nil {
		if err = f.journal.End(); err == nil {
			return nil
		}
	}
	clear(f.series)
	for key, progress := range before {
		f.series[key] = newSeries(f, key, progress)
	}
	f.broken = f.journal.Abort()
	return err
}

func (f *files) each(do func(*series) error) error {
	for _, key := range slices.Sorted(maps.Keys(f.series)) {
		if err := do(f.series[key]); err != nil {
			return err
		}
	}
	return nil
}

func (f *files) write(items []scraper.Item) error {
	rejected := rejections{}
	err := f.change(func() (err error) {
		var s *series
		var itemType string
		for i := range items {
			item := f.chooser.choose(&items[i])
			if item == nil {
				continue
			}
			if f.floats != nil {
				item = f.floats.withPoints(items[i].Value, item)
			}
			if err := f.format.Accept(item); err != nil {
				rejected[i] = f.wrap(err)
				continue
			}
			if s == nil || items[i].Type != itemType {
				itemType = items[i].Type
				if s, err = f.seriesFor(itemType); err != nil {
					return err
				}
			}
			if err := s.add(item); err != nil {
				return err
			}
		}
		return f.each((*series).flush)
	})
	if err != nil {
		return err
	}
	return rejected.err()
}

// checkpoint has nothing to sync, for a durable journal syncs each step.
func (f *files) checkpoint() ([]byte, error) {
	if f.broken != nil {
		return nil, f.broken
	}
	return json.Marshal(position{Version: positionVersion, Point: f.journal.Point(), Series: f.progress()})
}

// committed forgets how to undo what was written before the last checkpoint. It may follow close.
func (f *files) committed() error {
	switch {
	case !f.journal.Pending():
		return nil
	case !f.closed:
		return f.journal.Commit()
	}
	tidied, err := journal.Open(f.journal.Options, new(f.journal.Point()))
	if errors.Is(err, journal.ErrBusy) {
		return nil
	} else if err != nil {
		return err
	}
	return tidied.Close()
}

func (f *files) close(ending scraper.Ending) error {
	f.closed = true
	if ending == scraper.Stopped && f.options.Replace && !f.checked { // An interrupted crawl is not checked.
		if name, err := f.wouldEmpty(); name != "" || err != nil {
			ending = scraper.Failed
		}
	}
	err := f.change(func() error {
		err := f.each(func(s *series) error { return s.close(ending) })
		if err == nil && f.options.Replace && f.keys != nil && ending != scraper.Failed {
			err = f.saveTypeList()
		}
		return err
	})
	if err != nil && slices.ContainsFunc(slices.Collect(maps.Values(f.series)), (*series).spooled) {
		err = fmt.Errorf("%w; items that are not in the file yet are kept in %s", err, f.journal.Path(f.journal.Work))
	}
	if err = errors.Join(err, f.journal.Close()); err != nil || f.staging == nil {
		return err
	}
	return f.uploadAll(ending)
}
