package changes

import (
	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/scraper"
)

// A Kind is what the comparison has made of an item.
type Kind string

// The kinds. Items of the first three are written.
const (
	New       Kind = "new"
	Changed   Kind = "changed"
	Removed   Kind = "removed"
	Unchanged Kind = "unchanged"
	Repeated  Kind = "repeated" // the run has had an item with its key
	InDoubt   Kind = "in doubt" // it was not found, but a page that failed may have it
)

// IsNews reports whether an item of this kind is written.
func (k Kind) IsNews() bool { return k == New || k == Changed || k == Removed }

// A Verdict is the outcome of one comparison. It has no kind if there is nothing to tell yet.
type Verdict struct {
	Kind   Kind
	Item   scraper.Item
	Writes Writes
}

// A Claim gives an ID to the first in the run that asks for it, in whichever process, and reports whether that is the
// caller. It covers the time in which a record is on its way to its commit.
type Claim func(id frontier.ID) (bool, error)

// Compare judges an item that [Tracker.Look] has seen to.
//
// One item can be on several pages in several forms, and pages come in another order in each run. So the page that
// had it before has the first say, and a form that differs from another page waits for the sweep. So does one that
// loses its claim, for the winner may never be committed.
func (t *Tracker) Compare(it *Item, claim Claim) (Verdict, error) {
	id, old, kind := t.match(it)
	if kind == Repeated {
		return Verdict{Kind: kind}, nil
	}
	if kind != Changed || old.Page == it.Page {
		if won, err := claim(id); won || err != nil {
			return it.verdict(id, kind), err
		}
	}
	return Verdict{Writes: Writes{idKey(deferredKeys, hash(it.content[:], it.Page[:])): it.encode()}}, nil
}

// compareDeferred is Compare for the sweep, which cannot put an item off.
func (t *Tracker) compareDeferred(it *Item, claim Claim) (Verdict, error) {
	for {
		id, _, kind := t.match(it)
		if kind == Repeated {
			return Verdict{Kind: kind, Writes: Writes{}}, nil
		}
		if won, err := claim(id); won || err != nil {
			return it.verdict(id, kind), err
		}
		if it.Keyed || id == it.content {
			return Verdict{Kind: Repeated, Writes: Writes{}}, nil
		}
		it.atSlot, it.sharesURL = nil, true
	}
}

// match returns the record that stands for an item, and how the two differ.
func (t *Tracker) match(it *Item) (id frontier.ID, old *stored, kind Kind) {
	id, old = it.Slot, it.atSlot
	same := old != nil && t.digest(old) == it.digest
	taken := it.sharesURL || old != nil && old.Run == t.run
	if !it.Keyed && (it.atContent != nil || !same && taken) {
		id, old, same = it.content, it.atContent, true
	}
	switch {
	case old == nil:
		return id, nil, New
	case old.Run == t.run:
		return id, old, Repeated
	case same:
		return id, old, Unchanged
	}
	return id, old, Changed
}

func (it *Item) verdict(id frontier.ID, kind Kind) Verdict {
	return Verdict{Kind: kind, Item: it.item(), Writes: Writes{idKey(itemKeys, id): it.encode()}}
}
