package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/trawl/trawl/internal/folders"
)

// A service's folder holds one private folder, whose name has the format's version. In that are a lock and a folder
// for each job. A job exists from when its record is written until that is removed.
const (
	innerPrefix = "trawl-service-v"
	innerName   = innerPrefix + "1"
	recordName  = "job.json"
)

// lockPatience covers the last moments of a server that was killed.
const lockPatience = time.Second

type folder struct {
	path string
	lock *flock.Flock // nil if the folder is temporary
}

// openFolder takes dir for this process alone, or makes a temporary folder if dir is empty.
func openFolder(dir string) (*folder, error) {
	if dir == "" {
		path, err := os.MkdirTemp("", "trawl-service-")
		return &folder{path: path}, err
	}
	f := &folder{path: filepath.Join(dir, innerName)}
	if err := f.claim(dir); err != nil {
		return nil, fmt.Errorf("service folder %s: %w", dir, err)
	}
	return f, nil
}

func (f *folder) claim(dir string) error {
	entries, _ := os.ReadDir(dir) // folders.Make has the better error
	for _, entry := range entries {
		if version, ours := strings.CutPrefix(entry.Name(), innerPrefix); ours && entry.Name() != innerName {
			return fmt.Errorf("it has format %s, which this program cannot read; use a newer Trawl", version)
		}
	}
	if err := folders.Make(f.path); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	f.lock = flock.New(filepath.Join(f.path, "lock"), flock.SetPermissions(0o600))
	_, err := f.lock.TryLockContext(ctx, 20*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("another server is using it; stop that one, or name another folder")
	}
	return err
}

func (f *folder) isDurable() bool { return f.lock != nil }

func (f *folder) close() error {
	if f.isDurable() {
		return f.lock.Close()
	}
	return os.RemoveAll(f.path)
}

func (f *folder) dirOf(id string) string { return filepath.Join(f.path, id) }

// list returns the jobs' IDs, and clears away what a crash left of a job that was being made or deleted.
func (f *folder) list() (ids []string, err error) {
	entries, err := os.ReadDir(f.path)
	for _, entry := range slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return !e.IsDir() }) {
		dir := f.dirOf(entry.Name())
		if _, missing := os.Stat(filepath.Join(dir, recordName)); errors.Is(missing, fs.ErrNotExist) {
			err = cmp.Or(err, os.RemoveAll(dir))
		} else {
			ids = append(ids, entry.Name())
		}
	}
	return ids, err
}

func (f *folder) read(id string) (*record, error) {
	path, r := filepath.Join(f.dirOf(id), recordName), new(record)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if json.Unmarshal(data, r) != nil || r.Job.ID != id || !slices.Contains(states(), r.Job.State) {
		return nil, fmt.Errorf("%s is damaged; restore it, or move the job's folder away", path)
	}
	return r, nil
}

func (f *folder) create(r *record) error {
	if err := os.Mkdir(f.dirOf(r.Job.ID), 0o700); err != nil || !f.isDurable() {
		return err
	}
	if err := cmp.Or(folders.Sync(f.path), f.write(r)); err != nil {
		return errors.Join(err, os.RemoveAll(f.dirOf(r.Job.ID)))
	}
	return nil
}

// write replaces a job's record, all at once. In a temporary folder, only that of an ended job is ever read.
func (f *folder) write(r *record) error {
	if !f.isDurable() && !r.Job.State.isEnd() {
		return nil
	}
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	path := filepath.Join(f.dirOf(r.Job.ID), recordName)
	if !f.isDurable() {
		return os.WriteFile(path, data, 0o600)
	}
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = cmp.Or(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return cmp.Or(os.Rename(file.Name(), path), folders.Sync(filepath.Dir(path)))
}

// disown removes a job's record, which makes the rest of its folder litter.
func (f *folder) disown(id string) error {
	if !f.isDurable() {
		return nil
	}
	return cmp.Or(os.Remove(filepath.Join(f.dirOf(id), recordName)), folders.Sync(f.dirOf(id)))
}
