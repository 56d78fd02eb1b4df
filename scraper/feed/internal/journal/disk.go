package journal

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/trawl/trawl/internal/folders"
)

// The calls to the file system at which a crash makes a difference. Each passes the probe.

func (j *Journal) step() error {
	if j.Probe == nil {
		return nil
	}
	return j.Probe.Step()
}

func (j *Journal) sync(file *os.File) error {
	if j.Probe == nil {
		return file.Sync()
	}
	return j.Probe.Sync(file)
}

func (j *Journal) syncParent(name string) error {
	return folders.SyncBy(filepath.Dir(j.Path(name)), j.sync)
}

func (j *Journal) writeAt(file *os.File, data []byte, offset int64) error {
	err := j.step()
	if err == nil {
		_, err = file.WriteAt(data, offset)
	}
	return err
}

func (j *Journal) truncate(file *os.File, size int64) error {
	if err := j.step(); err != nil {
		return err
	}
	return file.Truncate(size)
}

func (j *Journal) remove(name string) error {
	if err := j.step(); err != nil {
		return err
	}
	if err := os.Remove(j.Path(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (j *Journal) removeSynced(name string) error {
	if err := j.remove(name); err != nil {
		return err
	}
	return j.syncParent(name)
}

func (j *Journal) rename(from, to string) error {
	if err := j.step(); err != nil {
		return err
	}
	if err := os.Rename(j.Path(from), j.Path(to)); err != nil {
		return err
	}
	return j.syncParent(to)
}

// link gives a file a second name. Where a file can have only one, it moves the file.
func (j *Journal) link(from, to string) error {
	if err := j.step(); err != nil {
		return err
	}
	if os.Link(j.Path(from), j.Path(to)) != nil {
		return j.rename(from, to)
	}
	return j.syncParent(to)
}
