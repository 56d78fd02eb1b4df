package disk

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/trawl/trawl/engine/frontier/internal/schedule"
	"github.com/trawl/trawl/spider"
)

const (
	// A request that was under way at this many deaths in a row is tried alone. The number doubles whenever a death
	// proves to have come from outside.
	minPatience = 2
	maxPatience = 8
	// fatalDeaths is how often the process must then die while the request runs alone.
	fatalDeaths = 3
	// firstPause is how long a process runs nothing before such a trial. It doubles with each death in one.
	firstPause = time.Second
	// maxAdjournment is the longest that the job waits for a suspect that was put back.
	maxAdjournment = 5 * time.Second
	// slotPoll is how often a trial asks for its host's slot.
	slotPoll = 20 * time.Millisecond
)

// A watch finds the request that keeps killing the process, by running out of memory, say.
//
// Such a death looks the same as a kill from outside, so a trial has a control: the process first runs nothing for a
// while. A death in that time is no request's fault, and clears them all. So does any progress clear the one that
// made it. Kills would have to miss three ever longer pauses and hit the same request each time.
type watch struct {
	*journal
	store    *store
	opened   time.Time
	patience int
	suspects []*suspect // to be tried, in order; nothing else is leased until there are none
}

// A suspicion is the stored form of a watch.
type suspicion struct {
	Patience int
	Suspects []*suspect
	OnTrial  bool
}

type suspect struct {
	Key    []byte // in the store
	Done   uint64 // its progress at those deaths
	Deaths int    // in a row: in company, or from the start of the trial alone

	lease     *schedule.Lease
	notBefore time.Time
}

func openWatch(path string, s *store) (*watch, error) {
	journal, running, crashed, err := openJournal(path)
	if err != nil {
		return nil, err
	}
	var old suspicion
	if data := s.get(suspicionKey); data != nil {
		s.check(json.Unmarshal(data, &old))
	}
	next := old.after(crashed, running, s)
	if next.Patience > minPatience || len(next.Suspects) > 0 || old.Patience > 0 {
		next.save(s)
	}
	w := &watch{journal: journal, store: s, opened: time.Now(), patience: next.Patience}
	if next.OnTrial {
		w.suspects = next.Suspects
	}
	return w, nil
}

// after returns what to suspect once a process has ended, with the given keys under way if it crashed.
func (old suspicion) after(crashed bool, running []string, s *store) suspicion {
	next := suspicion{Patience: minPatience}
	if crashed {
		next.Patience = max(minPatience, old.Patience)
	}
	if old.OnTrial {
		ran := func(x *suspect) bool { return slices.Contains(running, string(x.Key)) }
		alone := slices.IndexFunc(old.Suspects, ran)
		if crashed && alone < 0 {
			next.Patience = min(maxPatience, 2*next.Patience)
			return next
		} else if crashed {
			old.Suspects[alone].Deaths++
		}
		next.Suspects = slices.DeleteFunc(old.Suspects, func(x *suspect) bool { return !x.load(s) })
		next.OnTrial = len(next.Suspects) > 0
		slices.SortStableFunc(next.Suspects, func(a, b *suspect) int { return cmp.Compare(b.Deaths, a.Deaths) })
		return next
	}

	earlier := map[string]*suspect{}
	for _, x := range old.Suspects {
		earlier[string(x.Key)] = x
	}
	var accused []*suspect
	for _, key := range running {
		x := &suspect{Key: []byte(key), Deaths: 1}
		if !x.load(s) {
			continue
		}
		if before := earlier[key]; before != nil && before.Done == x.Done {
			x.Deaths += before.Deaths
		}
		if next.Suspects = append(next.Suspects, x); x.Deaths >= next.Patience {
			x.Deaths, accused = 0, append(accused, x)
		}
	}
	if len(accused) > 0 {
		next.Suspects, next.OnTrial = accused, true
	}
	return next
}

// load reads the suspect's request and progress, and reports whether it is still queued.
func (x *suspect) load(s *store) bool {
	record := s.get(string(x.Key))
	if record == nil {
		return false
	}
	id, req, err := schedule.Read(record)
	s.check(err)
	host, key := splitQueueKey(string(x.Key))
	x.lease = &schedule.Lease{ID: id, Request: req, Host: host, Key: key}
	if progress := s.progress(id); progress != nil {
		x.Done = progress.Done
	}
	return err == nil
}

func (old suspicion) save(s *store) {
	data, err := json.Marshal(old)
	s.check(err)
	s.set(suspicionKey, data)
}

// try leases the next suspect when its time has come.
func (w *watch) try(scheduler *schedule.Scheduler) (leases []*schedule.Lease, poison bool, wait time.Duration) {
	x := w.suspects[0]
	if x.lease.Token != 0 { // it is running
		return nil, false, 0
	}
	poison = x.Deaths >= fatalDeaths
	if wait = max(time.Until(w.opened.Add(firstPause<<x.Deaths)), time.Until(x.notBefore)); wait > 0 && !poison {
		return nil, false, wait
	}
	if !scheduler.LeaseHeld(x.lease) {
		return nil, false, slotPoll
	}
	return []*schedule.Lease{x.lease}, poison, 0
}

// adjourn keeps a request on trial if it comes back as next without having been tried, and reports whether it did.
func (w *watch) adjourn(scheduler *schedule.Scheduler, lease *schedule.Lease, next *spider.Request) bool {
	if !w.tries(lease) || !schedule.Untried(lease.Request, next) || time.Until(next.NotBefore) > maxAdjournment {
		return false
	}
	w.end(lease)
	scheduler.HoldAgain(lease)
	w.suspects[0].notBefore = next.NotBefore
	return true
}

func (w *watch) tries(lease *schedule.Lease) bool {
	return len(w.suspects) > 0 && w.suspects[0].lease == lease
}

// acquit ends the trial of a request that has a result, and reports whether it was on trial.
func (w *watch) acquit(lease *schedule.Lease) bool {
	if !w.tries(lease) {
		return false
	}
	w.suspects = w.suspects[1:]
	suspicion{Patience: w.patience, Suspects: w.suspects, OnTrial: len(w.suspects) > 0}.save(w.store)
	return true
}
