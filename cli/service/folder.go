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

// A service's folder holds a private folder for the jobs, whose name has the format's version. In that are a lock and a
// folder for each job. A job exists from when its record is written until that is removed. The schedules are kept
// likewise, beside the jobs.
const (
	innerPrefix   = "trawl-service-v"
	innerName     = innerPrefix + "1"
	schedulesName = "trawl-schedules-v1"
	recordName    = "job.json"
)

// lockPatience covers the last moments of a server that was killed.
const lockPatience = time.Second

type folder struct {
	path, recordName string
	lock             *flock.Flock // nil if the folder is temporary
}

// openFolder takes dir for this process alone, or makes a temporary folder if dir is empty.
func openFolder(dir string) (*folder, error) {
	if dir == "" {
		path, err := os.MkdirTemp("", "trawl-service-")
		return &folder{path: path, recordName: recordName}, err
	}
	f := &folder{path: filepath.Join(dir, innerName), recordName: recordName}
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

// ofSchedules returns the folder of the schedules, which f's lock covers.
func (f *folder) ofSchedules() (*folder, error) {
	schedules := &folder{path: filepath.Join(f.path, schedulesName), recordName: "schedule.json", lock: f.lock}
	if f.isDurable() {
		schedules.path = filepath.Join(filepath.Dir(f.path), schedulesName)
	}
	return schedules, folders.Make(schedules.path)
}

func (f *folder) isDurable() bool { return f.lock != nil }

func (f *folder) close() error {
	if f.isDurable() {
		return f.lock.Close()
	}
	return os.RemoveAll(f.path)
}

func (f *folder) dirOf(id string) string { return filepath.Join(f.path, id) }

func (f *folder) recordOf(id string) string { return filepath.Join(f.dirOf(id), f.recordName) }

// list returns the IDs that have a record. It clears away what a crash left of one that was being made or deleted,
// unless that is in use.
func (f *folder) list(inUse func(id string) bool) (ids []string, err error) {
	entries, err := os.ReadDir(f.path)
	for _, entry := range slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return !e.IsDir() }) {
		id := entry.Name()
		if _, missing := os.Stat(f.recordOf(id)); !errors.Is(missing, fs.ErrNotExist) {
			ids = append(ids, id)
		} else if !inUse(id) {
			err = cmp.Or(err, os.RemoveAll(f.dirOf(id)))
		}
	}
	return ids, err
}

// load reads a record into value, which must then be sound.
func (f *folder) load(id string, value any, isSound func() bool) error {
	data, err := os.ReadFile(f.recordOf(id))
	if err == nil && (json.Unmarshal(data, value) != nil || !isSound()) {
		return fmt.Errorf("%s is damaged; restore it, or move its folder away", f.recordOf(id))
	}
	return err
}

func (f *folder) read(id string) (*record, error) {
	r := new(record)
	err := f.load(id, r, func() bool { return r.Job.ID == id && slices.Contains(states(), r.Job.State) })
	r.Job.Brief, r.Job.Lost, r.Job.Fill = briefOf(r.Job.Args), r.Job.Stats.LostRequests(), r.Report.Fill
	return r, err
}

func (f *folder) create(id string, value any) error {
	if err := os.Mkdir(f.dirOf(id), 0o700); err != nil || !f.isDurable() {
		return err
	}
	if err := cmp.Or(folders.Sync(f.path), f.store(id, value)); err != nil {
		return errors.Join(err, os.RemoveAll(f.dirOf(id)))
	}
	return nil
}

// write replaces a job's record. In a temporary folder, only that of an ended job is ever read.
func (f *folder) write(r *record) error {
	if !f.isDurable() && !r.Job.State.isEnd() {
		return nil
	}
	return f.store(r.Job.ID, r)
}

func (f *folder) store(id string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	} else if !f.isDurable() {
		return os.WriteFile(f.recordOf(id), data, 0o600)
	}
	return replaceFile(f.recordOf(id), data)
}

// replaceFile writes a private file all at once, to stable storage.
func replaceFile(path string, data []byte) error {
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

// removeRecord removes a record, which makes the rest of its folder litter.
func (f *folder) removeRecord(id string) error {
	if !f.isDurable() {
		return nil
	}
	return cmp.Or(os.Remove(f.recordOf(id)), folders.Sync(f.dirOf(id)))
}
