package journal

import (
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
)

// markSpan is how much of each end of a file a mark covers, so that a huge file is as quick to know as a small one.
const markSpan = 16 << 10

// A Mark tells one content of a file from another. An empty or missing file has the zero Mark.
type Mark struct {
	Size int64
	Sum  uint32
}

// A ChangedError says that a file is not as the journal's owner left it.
type ChangedError struct {
	Path    string
	Missing bool
}

func (e *ChangedError) Error() string {
	if e.Missing {
		return e.Path + " was removed"
	}
	return e.Path + " was changed"
}

func (j *Journal) changed(name string) error {
	return &ChangedError{Path: j.Path(name), Missing: !j.Exists(name)}
}

// Exists reports whether there is a file of that name.
func (j *Journal) Exists(name string) bool {
	_, err := os.Stat(j.Path(name))
	return err == nil
}

// Mark returns the mark of the named file.
func (j *Journal) Mark(name string) (mark Mark, err error) {
	err = j.Read(name, func(content *io.SectionReader) error {
		mark, err = j.markOf(content, content.Size())
		return err
	})
	return mark, err
}

// Verify returns a [*ChangedError] unless the named file has the mark.
func (j *Journal) Verify(name string, want Mark) error {
	mark, err := j.Mark(name)
	if err == nil && mark != want {
		return j.changed(name)
	}
	return err
}

// Read calls read with the content of the named file, which is empty if there is none.
func (j *Journal) Read(name string, read func(content *io.SectionReader) error) error {
	file, err := os.Open(j.Path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return read(io.NewSectionReader(nil, 0, 0))
	} else if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return read(io.NewSectionReader(file, 0, info.Size()))
}

// markOf returns the mark of a file's first size bytes.
func (j *Journal) markOf(file io.ReaderAt, size int64) (Mark, error) {
	if size == 0 {
		return Mark{}, nil
	}
	mark, span := Mark{Size: size}, j.span[:min(size, markSpan)]
	for _, offset := range []int64{0, size - int64(len(span))} {
		if _, err := file.ReadAt(span, offset); err != nil {
			return Mark{}, err
		}
		mark.Sum = crc32.Update(mark.Sum, crc32.IEEETable, span)
	}
	return mark, nil
}
