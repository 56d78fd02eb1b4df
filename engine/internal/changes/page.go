package changes

import (
	"context"
	"encoding/binary"
	"math"
	"slices"

	"github.com/trawl/trawl/engine/frontier"
)

// maxLinks is the most links that a page's record keeps. A page with more is taken for a listing.
const maxLinks = 512

// A pageID is the first half of a request's ID.
type pageID [8]byte

func pageOf(id frontier.ID) pageID { return pageID(id[:]) }

func (id pageID) key(prefix string) string { return prefix + string(id[:]) }

// An Outcome is how much a run has learnt of a page.
type Outcome uint8

// The outcomes.
const (
	Read    Outcome = iota // all of it, or that it is gone
	Refused                // nothing, and no retry would help: it was skipped before its callback, as for robots.txt
	Denied                 // nothing: the site has answered with a status such as 403
	Failed                 // nothing, or a part
	Stopped                // a part: its callback has stopped the crawl, and may have left out any link
)

// A page is the record of a request. Its links and whether it lists items are as of the last time that it was read.
type page struct {
	pageHead
	links []pageID
}

type pageHead struct {
	Run       uint32
	Since     uint32 // the first of the runs in a row that could not read it
	Outcome   Outcome
	WasRead   bool // in any run
	IsListing bool // it gave several items
}

func (p *page) encode() []byte {
	data, _ := binary.Append(nil, binary.BigEndian, p.pageHead) // its size is fixed
	for _, link := range p.links {
		data = append(data, link[:]...)
	}
	return data
}

// decodePage returns the zero page for no data.
func decodePage(data []byte) (p page, err error) {
	if data == nil {
		return p, nil
	}
	n, err := binary.Decode(data, binary.BigEndian, &p.pageHead)
	if err != nil || (len(data)-n)%len(pageID{}) != 0 {
		return p, errDamaged
	}
	for link := range slices.Chunk(data[n:], len(pageID{})) {
		p.links = append(p.links, pageID(link))
	}
	return p, nil
}

func (t *Tracker) loadPage(ctx context.Context, id pageID) (page, error) {
	data, err := t.store.Load(ctx, id.key(pageKeys))
	if err != nil {
		return page{}, err
	}
	return decodePage(data)
}

// A Visit gathers what one lease shows of its page.
type Visit struct {
	Lease frontier.Lease

	links map[pageID]bool
	lost  bool
}

// Link notes a request that the page has emitted.
func (v *Visit) Link(to frontier.ID) {
	if v.links == nil {
		v.links = map[pageID]bool{}
	}
	if len(v.links) <= maxLinks {
		v.links[pageOf(to)] = true
	}
}

// Lose notes that an item of the page is lost, and returns what a later lease needs to know that.
func (v *Visit) Lose() Writes {
	v.lost = true
	return Writes{pageOf(v.Lease.ID).key(lostKeys): {1}}
}

// Settle returns the page's record for its outcome. items is how many its callback has emitted.
func (t *Tracker) Settle(ctx context.Context, v *Visit, outcome Outcome, items int) (Writes, error) {
	id, req := pageOf(v.Lease.ID), v.Lease.Request
	if !v.lost && v.Lease.Progress.Done > 0 {
		earlier, err := t.store.Load(ctx, id.key(lostKeys))
		if v.lost = earlier != nil; err != nil {
			return nil, err
		}
	}
	p := page{pageHead: pageHead{WasRead: true}}
	if outcome != Read {
		var err error
		if p, err = t.loadPage(ctx, id); err != nil {
			return nil, err
		}
	} else if len(v.links) <= maxLinks {
		for link := range v.links {
			p.links = append(p.links, link)
		}
	}
	if p.Outcome == Read {
		p.Since = t.run
	}
	if p.Run, p.Outcome = t.run, outcome; v.lost && outcome != Stopped {
		p.Outcome = Failed
	}
	isStart := req.URL == ""
	p.IsListing = p.IsListing || items > 1 || len(v.links) > maxLinks || isStart
	p.WasRead = p.WasRead || isStart
	last := binary.AppendVarint(id[:], int64(req.Trail.Retried))
	return Writes{id.key(pageKeys): p.encode(), lastPageKey: last}, nil
}

// always is above the number of every run.
const always = math.MaxUint32

// hides returns the run before which an item must have been last found for this page, which was not read, to have it
// now or to be the way to it. Zero means that it hides only its own.
func (t *Tracker) hides(ctx context.Context, p page) (before uint32, err error) {
	if p.Outcome == Stopped {
		return always, nil
	}
	if !p.WasRead {
		// It may be a listing's new last page. But what a run has found without it does not depend on it.
		if p.Outcome == Failed {
			return p.Since, nil
		}
		return 0, nil
	}
	leads := p.IsListing
	for i := 0; i < len(p.links) && !leads; i++ {
		linked, err := t.loadPage(ctx, p.links[i])
		if err != nil {
			return 0, err
		}
		leads = linked.Run != 0 && linked.Run != t.run
	}
	switch {
	case !leads:
		return 0, nil
	case p.Outcome == Refused: // that lasts, and must not put an end to all removals
		return p.Since, nil
	}
	return always, nil
}
