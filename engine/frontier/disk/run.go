package disk

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/engine/frontier/internal/schedule"
)

// A run is one pass of a spider over its pages, through any number of processes.
type run struct {
	Spider  string
	Number  uint32 // from 1; a mark with a lower one is history
	ID      frontier.ID
	Started time.Time
	Input   string // hashed
	Shape   string // hashed; empty if an earlier version began the run
	Order   frontier.Order

	StripsTracking bool // its IDs are those of frontier.Fingerprint

	Incremental bool
	Expiry      time.Duration
	// Listings has the kinds of callback that have given several items and links for one page, in any run.
	Listings map[string]bool

	// Open says that a process has changed the queue and not closed the job. Its sinks may then be unfinished.
	Open bool
}

// A purpose is what a job is loaded for.
type purpose int

const (
	toRead purpose = iota
	toWrite
	toCrawl
)

// load locks the folder, opens the store and reads the run. Unless it fails, the caller must unload.
func (j *job) load(ctx context.Context, why purpose) error {
	if err := j.folder.find(why == toCrawl); err != nil {
		return err
	}
	patience := lockPatience
	if _, err := os.Stat(j.folder.file(statusFile)); err == nil && why == toRead {
		patience = 0
	}
	lock, err := j.folder.lock(ctx, patience)
	if err != nil {
		return err
	}
	_ = os.Remove(j.folder.file(statusFile)) // a killed process leaves it
	if j.store, err = openStore(j.fs, j.folder.file(storeFolder), why == toRead, lock); err != nil {
		_ = lock.Close()
		return err
	}

	j.run, j.counts, j.tally = run{}, schedule.Counts{}, frontier.Tally{}
	j.scheduler, j.watch, j.kept = nil, nil, map[frontier.ID]frontier.Progress{}
	j.marks = newMarks(j.store, &j.run)
	if data := j.store.get(runKey); data != nil {
		j.store.check(json.Unmarshal(data, &j.run))
	} else if why != toCrawl {
		j.store.check(errNoJob)
	}
	j.store.decode(j.store.get(countsKey), &j.counts)
	j.loadOutbox()
	for key, value := range j.store.scan(tallyKeys) {
		var n int64
		j.store.decode(value, &n)
		name, cause, _ := strings.Cut(key, "\x00")
		j.tally[frontier.Counter{Name: name, Cause: cause}] = n
	}
	if j.store.failure() != nil {
		return j.unload()
	}
	return nil
}

func (j *job) unload() (err error) {
	if j.scheduler != nil {
		j.scheduler.Close()
	}
	if j.watch != nil {
		err = j.watch.close()
	}
	return cmp.Or(j.store.close(), err)
}

// chooseRun resumes the stored run or begins a new one.
func (j *job) chooseRun(opts frontier.Options) (resumed bool, err error) {
	last := j.run
	if last.Number > 0 && last.Spider != opts.Spider {
		return false, fmt.Errorf("it belongs to spider %s, not %s; use another folder", last.Spider, opts.Spider)
	}
	hash := func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
	input := hash(j.opts.Input)
	same := last.Input == input || last.Input == hash(cmp.Or(j.opts.FormerInput, j.opts.Input))
	finished := j.pending() == 0 && j.counts.Serial > 0 && !last.Open
	// A run that never got to queue anything binds nobody.
	mayEnd := finished && (j.opts.Again || j.opts.Incremental || opts.Again) || j.counts.Serial == 0 && !same ||
		j.opts.Abandon && len(j.outbox) == 0
	if !mayEnd {
		if !same {
			advice := "give the same ones to resume it"
			if finished {
				advice = "begin a new run with --again"
			}
			return false, fmt.Errorf("it began with other start URLs or arguments, or flags such as --field or --depth; "+
				"%s, or use another folder", advice)
		}
		if j.run.Order = opts.Order; opts.Order != last.Order {
			j.saveRun()
		}
		return true, nil
	}

	shape := hash(j.opts.Shape)
	j.run = run{
		Spider: opts.Spider, Number: last.Number + 1, Started: time.Now().Round(0), Input: input, Order: opts.Order,
		Incremental: j.opts.Incremental && !opts.Revalidate && cmp.Or(last.Shape, shape) == shape, Expiry: j.opts.Expiry,
		Shape: shape, Listings: last.Listings,
	}
	j.run.StripsTracking = last.StripsTracking || last.Number == 0 || !j.run.Incremental // else it needs the old marks
	if _, err := rand.Read(j.run.ID[:]); err != nil {
		return false, err
	}
	j.saveRun()
	if last.Number > 0 {
		for _, prefix := range []string{
			countsKey, failureKeys, progressKeys, queueKeys, responseKeys, suspicionKey, tallyKeys, runKeys,
		} {
			j.store.deleteAll(prefix)
		}
	}
	j.counts, j.tally = schedule.Counts{}, frontier.Tally{}
	return false, nil
}

func (j *job) saveRun() {
	data, err := json.Marshal(j.run)
	j.store.check(err)
	j.store.set(runKey, data)
}

// apply writes the batch together with the counts that go with it.
func (j *job) apply() error {
	if j.counts != j.scheduler.Counts {
		j.counts = j.scheduler.Counts
		j.store.set(countsKey, j.store.encode(j.counts))
		if !j.run.Open {
			j.run.Open = true
			j.saveRun()
		}
	}
	return j.store.apply()
}

func (j *job) count(tally frontier.Tally) {
	for counter, n := range tally {
		var value []byte
		if j.tally[counter] += n; j.tally[counter] != 0 {
			value = j.store.encode(j.tally[counter])
		} else {
			delete(j.tally, counter)
		}
		j.store.set(tallyKeys+counter.Name+"\x00"+counter.Cause, value)
	}
}

// encode returns the stored form of a value of fixed size.
func (s *store) encode(value any) []byte {
	data, err := binary.Append(nil, binary.BigEndian, value)
	s.check(err)
	return data
}

// decode reads what encode wrote, and leaves value as it is if data is nil.
func (s *store) decode(data []byte, value any) {
	if data != nil {
		_, err := binary.Decode(data, binary.BigEndian, value)
		s.check(err)
	}
}
