package journal

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// A splice is the step that rewrites the end of a file.
type splice struct {
	Name    string
	Created bool
	Kept    Mark   // of the part that stays
	Cut     []byte // what came after it
	Reach   int64  // the most that the file holds at any time; anything beyond is someone else's
}

// Splice puts tail after the first keep bytes of the named file, in place of the rest. The file must have the mark
// was, and is created if it is missing. Splice returns its new mark.
func (j *Journal) Splice(name string, was Mark, keep int64, tail []byte) (Mark, error) {
	s := &splice{Name: name, Kept: was, Cut: make([]byte, was.Size-keep), Reach: max(was.Size, keep+int64(len(tail)))}
	info, err := os.Stat(j.Path(name))
	switch s.Created = errors.Is(err, fs.ErrNotExist); {
	case s.Created && was.Size > 0 || err == nil && info.Size() != was.Size:
		return was, j.changed(name)
	case err != nil && !s.Created:
		return was, err
	case keep < was.Size:
		err := j.Read(name, func(content *io.SectionReader) (err error) {
			if s.Kept, err = j.markOf(content, keep); err == nil {
				_, err = content.ReadAt(s.Cut, keep)
			}
			return err
		})
		if err != nil {
			return was, err
		}
	}
	if !s.Created && bytes.Equal(s.Cut, tail) {
		return was, nil
	}
	if err := j.note(entry{Splice: s}); err != nil {
		return was, err
	}
	return j.rewrite(s, tail, j.Durable)
}

func (j *Journal) rewrite(s *splice, tail []byte, sync bool) (mark Mark, err error) {
	if err := j.step(); err != nil {
		return mark, err
	}
	file, err := os.OpenFile(j.Path(s.Name), os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return mark, err
	}
	end := s.Kept.Size + int64(len(tail))
	if err = j.writeAt(file, tail, s.Kept.Size); err == nil && end < s.Reach {
		err = j.truncate(file, end)
	}
	if err == nil && sync {
		err = j.sync(file)
	}
	if err == nil && sync && s.Created {
		err = j.syncParent(s.Name)
	}
	if err == nil {
		mark, err = j.markOf(file, end)
	}
	return mark, errors.Join(err, file.Close())
}

func (j *Journal) undoSplice(s *splice) error {
	err := j.Read(s.Name, func(content *io.SectionReader) error {
		if !filepath.IsLocal(s.Name) || content.Size() < s.Kept.Size || content.Size() > s.Reach {
			return j.changed(s.Name)
		}
		kept, err := j.markOf(content, s.Kept.Size)
		if err == nil && kept != s.Kept {
			return j.changed(s.Name)
		}
		return err
	})
	switch {
	case err != nil:
		return err
	case s.Created:
		return j.removeSynced(s.Name)
	}
	_, err = j.rewrite(s, s.Cut, true)
	return err
}

// Sync puts the named file on stable storage, where a durable journal has it already.
func (j *Journal) Sync(name string) error {
	if j.Durable {
		return nil
	}
	file, err := os.OpenFile(j.Path(name), os.O_WRONLY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return j.changed(name)
	} else if err != nil {
		return err
	}
	return errors.Join(j.sync(file), file.Close())
}
