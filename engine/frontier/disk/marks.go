package disk

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/engine/frontier/internal/history"
	"github.com/trawl/trawl/spider"
)

// hotMarks is how many marks are kept in memory. Most links lead to a few pages, such as those of a site's menu.
const hotMarks = 1 << 15

// A mark is what a job remembers of an ID.
type mark struct {
	history.Page

	run     uint32      // the last one that saw it
	depth   int32       // at which that run first saw it
	skipped bool        // that run has found it unchanged so far
	owner   frontier.ID // the request that was redirected here, which then has the history
}

// marks is the set of IDs seen, and the memory of earlier runs that an incremental one goes by.
type marks struct {
	store *store
	run   *run
	hot   *simplelru.LRU[frontier.ID, mark]
}

func newMarks(s *store, r *run) *marks {
	hot, err := simplelru.NewLRU[frontier.ID, mark](hotMarks, nil)
	s.check(err)
	return &marks{store: s, run: r, hot: hot}
}

func (ms *marks) push(entry frontier.Entry) frontier.Verdict {
	m, depth := ms.get(entry.ID), int32(entry.Request.Trail.Depth)
	seen := m.run == ms.run.Number
	if entry.Parent != (frontier.ID{}) && (!seen || m.depth >= depth) {
		if parent := ms.get(entry.Parent); !parent.Leads {
			parent.Leads = true
			ms.set(entry.Parent, parent)
		}
	}
	unchanged := (!seen || m.skipped) && ms.unchanged(m, entry.Request)
	if m.Learn(entry.Request) {
		ms.set(entry.ID, m)
	}
	// A page that was found unchanged by one way may be known to be new by another.
	if seen && (!m.skipped || unchanged) {
		return frontier.Duplicate
	}
	m.run, m.depth, m.skipped = ms.run.Number, depth, unchanged
	if m.skipped {
		ms.set(entry.ID, m)
		return frontier.Unchanged
	}
	m.owner = frontier.ID{}
	ms.set(entry.ID, m)
	return frontier.Queued
}

func (ms *marks) claim(by frontier.Entry, id frontier.ID) bool {
	m := ms.get(id)
	own := id == by.ID || m.owner == by.ID
	if m.run == ms.run.Number && !m.skipped {
		return own
	}
	if !own && ms.unchanged(m, by.Request) {
		return false
	}
	m.run, m.depth, m.skipped, m.owner = ms.run.Number, int32(by.Request.Trail.Depth), false, by.ID
	ms.set(id, m)
	return true
}

// unchanged reports whether this run may skip the page that has the mark m.
func (ms *marks) unchanged(m mark, req *spider.Request) bool {
	r := ms.run
	if !r.Incremental || r.Listings[req.Trail.Kind] {
		return false
	}
	if m.owner != (frontier.ID{}) {
		owner := ms.get(m.owner)
		m.Harvested, m.Leads = owner.Harvested, owner.Leads
	}
	return m.Unchanged(req, r.Started, r.Expiry)
}

// harvest notes whether a request that has ended gave items.
func (ms *marks) harvest(id frontier.ID, gaveItems bool) {
	m := ms.get(id)
	if !gaveItems && m.Harvested == 0 {
		return
	}
	if m.Harvested = 0; gaveItems {
		m.Harvested = time.Now().UnixMilli()
	}
	ms.set(id, m)
}

// noteListing reports whether it is news that a kind of callback parses listings.
func (r *run) noteListing(kind string) bool {
	if r.Listings[kind] {
		return false
	}
	if r.Listings == nil {
		r.Listings = map[string]bool{}
	}
	r.Listings[kind] = true
	return true
}

// get returns the zero mark for an ID that was never seen.
func (ms *marks) get(id frontier.ID) mark {
	m, ok := ms.hot.Get(id)
	if ok {
		return m
	}
	data := ms.store.get(idKey(markKeys, id))
	if data == nil {
		return m
	}
	var numbers [5]int64
	for i := range numbers {
		var n int
		if numbers[i], n = binary.Varint(data); n <= 0 {
			ms.store.check(errors.New("the set of requests seen is damaged"))
			return m
		}
		data = data[n:]
	}
	m = mark{
		run: uint32(numbers[0]), depth: int32(numbers[1]), skipped: numbers[2]&1 != 0,
		Page: history.Page{Leads: numbers[2]&2 != 0, Harvested: numbers[3], Modified: numbers[4]},
	}
	copy(m.owner[:], data)
	ms.hot.Add(id, m)
	return m
}

func (ms *marks) set(id frontier.ID, m mark) {
	ms.hot.Add(id, m)
	var flags int64
	if m.skipped {
		flags |= 1
	}
	if m.Leads {
		flags |= 2
	}
	data := make([]byte, 0, 64)
	for _, n := range [...]int64{int64(m.run), int64(m.depth), flags, m.Harvested, m.Modified} {
		data = binary.AppendVarint(data, n)
	}
	if m.owner != (frontier.ID{}) {
		data = append(data, m.owner[:]...)
	}
	ms.store.set(idKey(markKeys, id), data)
}
