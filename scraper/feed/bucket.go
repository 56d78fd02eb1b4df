package feed

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/placeholder"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/scraper/objects"
)

// A feed in a bucket is a feed of files in a staging folder. A file is removed from there only once it is uploaded and
// the job can no longer undo it, so after a crash an upload is simply made again.

// largestEmpty is more than any format makes of no items.
const largestEmpty = 1 << 20

// A staging is the folder of an open feed that has a bucket.
type staging struct {
	*objects.Folder
	ctx      context.Context // of the feed's method that is running
	batches  int             // finished ones that wait for their upload
	uploaded bool            // all of it is, at the close
}

// openInBucket leaves files nil if a finished job has nothing left to upload.
func (f *Feed) openInBucket(ctx context.Context, key string, job scraper.Job) error {
	if job.Repeats && f.options.Staging == "" {
		return errors.New("a job that can be resumed needs a folder in Options.Staging")
	}
	folder, err := objects.Stage(ctx, f.options.Bucket, key, f.options.Staging)
	if err != nil {
		return err
	}
	if job.Finished && folder.Fresh {
		f.lastPosition = job.Position
		return folder.Discard()
	}
	f.staging = &staging{Folder: folder, ctx: ctx}
	if f.files, err = openFiles(f, filepath.Join(folder.Dir, path.Base(key)), job); err != nil && folder.Fresh {
		return errors.Join(err, folder.Discard())
	}
	job.Hooks.OnCommit(func() error { return f.wrap(f.staging.discardIfUploaded()) })
	return err
}

// download gets an object that is to be added to, if the feed has a bucket.
func (s *staging) download(name string) error {
	if s == nil {
		return nil
	}
	return s.Download(s.ctx, name)
}

// oldBatches returns the size of each object of a series, by its number.
func (s *staging) oldBatches(pattern string) (map[int]int64, error) {
	start, _, _ := strings.Cut(pattern, placeholder.Batch)
	names, err := s.Objects(s.ctx, start)
	sizes := map[int]int64{}
	for name, size := range names {
		if batch, ok := batchOf(pattern, name); ok {
			sizes[batch] = size
		}
	}
	return sizes, err
}

// joinObjects prepares a series to add to what its bucket has, and returns the numbers that are taken there.
func (s *series) joinObjects() (batches []int, err error) {
	switch staging := s.files.staging; {
	case staging == nil || s.files.options.Replace:
		return nil, nil
	case !s.files.options.rotates():
		return nil, staging.download(s.fileName)
	default:
		old, err := staging.oldBatches(s.fileName)
		for batch := range old {
			batches = append(batches, batch)
		}
		return batches, err
	}
}

// objectWithItems returns an old object that holds items, if the series has none to replace it with.
func (s *series) objectWithItems() (url string, err error) {
	if s.Batch > 1 || s.Items > 0 {
		return "", nil
	}
	staging := s.files.staging
	old, err := staging.oldBatches(s.fileName)
	for batch, size := range old {
		var content bytes.Buffer
		name := fillBatch(s.fileName, batch)
		if size > largestEmpty || staging.Read(staging.ctx, name, &content) != nil ||
			s.files.holdsItems(io.NewSectionReader(bytes.NewReader(content.Bytes()), 0, int64(content.Len()))) {
			return staging.URL(name), nil
		}
	}
	return "", err
}

// uploadBatches moves the finished batches to the bucket, unless they are to replace others at the end.
func (f *files) uploadBatches() error {
	if f.staging.batches == 0 || f.options.Replace || f.journal.Pending() {
		return nil
	}
	names, err := f.staging.Files()
	for _, s := range f.series {
		names = slices.DeleteFunc(names, func(name string) bool { return name == s.file() })
	}
	for _, name := range names {
		if err := f.staging.Upload(f.staging.ctx, name, false); err != nil {
			return err
		}
		if err := os.Remove(f.journal.Path(name)); err != nil {
			return err
		}
	}
	f.staging.batches = 0
	return err
}

// uploadAll follows the closing of the files.
func (f *files) uploadAll(ending scraper.Ending) error {
	s := f.staging
	if f.options.Replace && ending == scraper.Failed {
		if f.job.Repeats {
			return nil // The job can go on.
		}
		return s.Discard()
	}
	names, err := s.Files()
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := s.Upload(s.ctx, name, f.options.Replace); err != nil {
			return err
		}
	}
	if err := f.each((*series).removeLaterObjects); err != nil {
		return err
	}
	if s.uploaded = true; f.job.Checkpoints {
		return nil
	}
	return s.discardIfUploaded()
}

// removeLaterObjects removes the old batches past the last of those that have replaced them.
func (s *series) removeLaterObjects() error {
	if !s.files.options.Replace || !s.files.options.rotates() {
		return nil
	}
	staging := s.files.staging
	old, err := staging.oldBatches(s.fileName)
	for batch := range old {
		if name := fillBatch(s.fileName, batch); batch > s.Batch {
			if err := staging.Remove(staging.ctx, name); err != nil {
				return fmt.Errorf("remove the old %s: %w", name, err)
			}
		}
	}
	return err
}

func (s *staging) discardIfUploaded() error {
	if !s.uploaded {
		return nil
	}
	s.uploaded = false
	return s.Discard()
}
