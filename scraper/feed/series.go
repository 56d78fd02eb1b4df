package feed

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/placeholder"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/scraper/feed/internal/journal"
)

const spoolSuffix = ".jsonl"

// progress is how far a series has come.
type progress struct {
	// Replacing says that old files are in the way, so that all batches stay in their spools until the end.
	Replacing   bool
	Batch       int
	Items, Size int64 // of the batch
	File, Spool journal.Mark
}

// A series is the numbered files that one type's items go to. Without rotation there is only the first.
type series struct {
	files *files
	progress
	// The names of the batches and of their spools, with {batch} in them.
	fileName, spoolName string
	// flagName is a file that tells a run without a position that the spools are replacements.
	flagName string

	syntax        syntax // of the batch's file, once it is needed
	sizeCounter   sizeCounter
	rows, pending []byte // not yet in the file, and not yet in the spool
}

func newSeries(f *files, key string, at progress) *series {
	return &series{
		files:     f,
		progress:  at,
		fileName:  strings.ReplaceAll(f.name, placeholder.Type, key),
		spoolName: key + "." + placeholder.Batch + spoolSuffix,
		flagName:  filepath.Join(f.journal.Work, key+".replace"),
	}
}

func (s *series) file() string { return fillBatch(s.fileName, s.Batch) }

func (s *series) spool() string {
	return filepath.Join(s.files.journal.Work, fillBatch(s.spoolName, s.Batch))
}

// verify checks that the files are as the last run left them. Finished batches may have been taken away.
func (s *series) verify() error {
	if !s.Replacing {
		if err := s.files.journal.Verify(s.file(), s.File); err != nil {
			return err
		}
	}
	return s.files.journal.Verify(s.spool(), s.Spool)
}

// An inventory lists the batch numbers for which a series has files, or spools.
type inventory struct {
	batches []int
	filled  bool // one of them is not empty
	recent  bool // one of them was written since the job began
}

func (s *series) inventory(dir, pattern string) (found inventory, err error) {
	dir = s.files.journal.Path(dir)
	names := []string{pattern}
	if strings.Contains(pattern, placeholder.Batch) {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return found, err
		}
		names = nil
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
	}
	for _, name := range names {
		batch, ok := batchOf(pattern, name)
		if !ok {
			continue
		}
		info, err := checkWritable(filepath.Join(dir, name))
		if errors.Is(err, os.ErrNotExist) {
			continue
		} else if err != nil {
			return found, err
		}
		found.batches = append(found.batches, batch)
		found.filled = found.filled || info.Size() > 0
		found.recent = found.recent || !info.ModTime().Before(s.files.job.Started)
	}
	slices.Sort(found.batches)
	return found, nil
}

func checkWritable(path string) (os.FileInfo, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a plain file", path)
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	return info, file.Close()
}

// start begins a series that has no position, from whatever earlier runs have left.
func (s *series) start() error {
	j, job := s.files.journal, s.files.job
	uploaded, err := s.joinObjects()
	if err != nil {
		return err
	}
	old, err := s.inventory(".", s.fileName)
	if err != nil {
		return err
	}
	left, err := s.inventory(j.Work, s.spoolName)
	if err != nil {
		return err
	}
	// A worker that comes back has no position, and must not replace what it wrote for the same job.
	returning := job.Resumed && !job.Checkpoints && (old.recent || left.recent)
	if s.files.options.Replace && !returning {
		return s.startAnew(old, left)
	}
	if s.Replacing = s.files.options.Replace && j.Exists(s.flagName); !s.Replacing {
		if err := j.Remove(s.flagName); err != nil {
			return err
		}
	}
	if !s.files.options.rotates() {
		return s.begin(1)
	}
	for _, batch := range left.batches {
		if err := s.begin(batch); err != nil {
			return err
		}
		if err := s.finish(); err != nil {
			return err
		}
	}
	if s.Replacing {
		old.batches = nil
	}
	return s.begin(slices.Max(slices.Concat([]int{0}, old.batches, left.batches, uploaded)) + 1)
}

func (s *series) startAnew(old, left inventory) (err error) {
	if err := s.discard(left); err != nil {
		return err
	}
	if s.Replacing = old.filled; s.Replacing {
		if _, err := s.files.journal.Splice(s.flagName, journal.Mark{}, 0, nil); err != nil {
			return err
		}
	}
	return s.begin(1)
}

func (s *series) discard(spools inventory) error {
	for _, s.Batch = range spools.batches {
		if err := s.files.journal.Remove(s.spool()); err != nil {
			return err
		}
	}
	s.Spool = journal.Mark{}
	return s.files.journal.Remove(s.flagName)
}

// add takes an item, in the next batch if this one has no room for it.
func (s *series) add(item []byte) error {
	options := &s.files.options
	size := s.measure(item)
	full := options.BatchItems > 0 && s.Items >= options.BatchItems ||
		options.BatchSize > 0 && s.Size+size > options.BatchSize
	if full && s.Items > 0 {
		if err := s.finish(); err != nil {
			return err
		}
		if err := s.begin(s.Batch + 1); err != nil {
			return err
		}
		if size = s.measure(item); s.files.staging != nil {
			s.files.staging.batches++
		}
	}
	s.Items++
	s.Size += size
	if err := s.buffer(item); err != nil || s.files.job.Checkpoints || len(s.rows)+len(s.pending) < bufferLimit {
		return err
	}
	return s.flush()
}

// finish completes the batch, as far as that can be done before the end.
func (s *series) finish() error {
	switch err := s.flush(); {
	case err != nil || s.Replacing:
		return err
	case s.spooled() || s.File.Size == 0:
		return s.merge()
	default:
		return s.files.journal.Sync(s.file())
	}
}

func (s *series) close(ending scraper.Ending) error {
	switch job := s.files.job; {
	case !s.Replacing:
		return s.finish()
	case ending != scraper.Failed:
		return s.replace()
	case job.Checkpoints || job.Repeats:
		return nil // The job can go on, and counts these items as written.
	}
	spools, err := s.inventory(s.files.journal.Work, s.spoolName)
	if err != nil {
		return err
	}
	return s.discard(spools)
}

// replace makes the spools the series' only files.
func (s *series) replace() error {
	j, last := s.files.journal, s.progress
	old, err := s.inventory(".", s.fileName)
	if err != nil {
		return err
	}
	for s.Batch = 1; s.Batch <= last.Batch; s.Batch++ {
		if s.Spool = last.Spool; s.Batch < last.Batch {
			if s.Spool, err = j.Mark(s.spool()); err != nil || s.Spool.Size == 0 {
				return cmp.Or[error](err, &journal.ChangedError{Path: j.Path(s.spool()), Missing: true})
			}
		}
		if err := s.merge(); err != nil {
			return err
		}
	}
	s.Batch, s.Replacing = last.Batch, false
	for _, batch := range old.batches {
		if batch > last.Batch {
			if err := j.Remove(fillBatch(s.fileName, batch)); err != nil {
				return err
			}
		}
	}
	return j.Remove(s.flagName)
}
