package engine

import (
	"context"
	"errors"

	"github.com/trawl/trawl/engine/internal/changes"
	"github.com/trawl/trawl/internal/running"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/spider"
)

// A pipeline is what the scrapes of a crawl share.
type pipeline struct {
	*reporter
	stages    func(ctx context.Context, item any) (any, error)
	itemSlots *scraper.Limit
	unique    *uniqueKeys      // nil unless the job is durable
	changes   *changes.Tracker // nil unless the run gives only changes
	limits    *limits
	control   *control
	retries   int
}

// processed is an output after the stages: a saved value, or else an item.
type processed struct {
	item   scraper.Item
	saved  *spider.Entry
	keys   *itemKeys
	counts *counter

	found  *changes.Item // nil unless it is to be compared
	change changes.Verdict
}

type encodeError struct{ error }

// process runs the stages. It encodes the item too, since that is the part of a sink's work that can be done in
// parallel. It is called from many goroutines.
func (s *scrape) process(ctx context.Context, out spider.Output) (processed, error) {
	result := processed{item: scraper.Item{Value: out.Item}, saved: out.Saved}
	if out.Saved != nil {
		counts, _ := s.countsAt.LoadAndDelete(out.Saved)
		result.counts, _ = counts.(*counter)
		return result, nil
	}
	if s.unique != nil {
		result.keys, result.counts = s.newKeys(), &counter{}
		ctx = running.WithKeys(s.withCounter(ctx, result.counts), result.keys)
	}
	value, fault := s.stages(ctx, out.Item)
	if fault != nil && !isIncomplete(fault) {
		return result, fault
	}
	item, err := scraper.NewItem(value)
	if err == nil && string(item.JSON) == "null" {
		err = errors.New("the item is nil; to discard one, a stage returns spider.Drop")
	}
	if err != nil {
		result.item.Value = value
		return result, encodeError{err}
	}
	if result.item = item; s.changes != nil {
		if result.found, err = s.identify(ctx, item); err != nil {
			result.found = nil
			return result, err
		}
	}
	return result, fault
}

func isIncomplete(err error) bool {
	_, ok := errors.AsType[*spider.IncompleteError](err)
	return ok
}

// deliver puts an item, or the count of its loss, in the buffer. It gets them in the order emitted, and its error
// interrupts the scrape.
func (s *scrape) deliver(result processed, fault error) error {
	fault, err := s.compare(&result, fault)
	if err != nil {
		return err
	}
	return s.write(result, fault)
}

func (s *scrape) write(result processed, fault error) error {
	written := result.saved == nil && (fault == nil || isIncomplete(fault))
	result.item.ID = s.ordinals.nextItemID()
	item := result.item
	if s.changes != nil {
		if written = result.change.Kind.IsNews(); written {
			item.JSON = changes.Mark(item.JSON, result.change.Kind)
		}
	}
	if written {
		if err := s.limits.admitItem(s.ctx, s.lease, result.item.ID.String); err != nil {
			return err
		}
	}
	var counter, cause string
	if fault != nil {
		var err error
		if counter, cause, err = s.accountFor(result.item.Value, fault); err != nil {
			return err
		}
	}
	return s.output.put(s.ctx, func(b *batch) {
		s.ordinals.deliver(result.saved != nil, &b.Progress)
		result.keys.commitWith(b)
		b.addCounts(result.counts.take(), 1)
		if written {
			b.addItem(item)
		} else if result.saved != nil {
			b.save(s.statePrefix+result.saved.Key, result.saved.JSON)
		}
		if fault != nil {
			b.count(counter, cause)
		} else if running.IsErrorRow(item.Value) {
			b.count(countErrorRows, "")
		}
		if s.changes != nil {
			b.addChange(result)
			if counter == countLostItems && result.found == nil {
				b.saveAll(s.page.Lose())
			}
		}
	})
}

// accountFor reports an item's error and says what to count, unless it is the end of the whole scrape.
func (s *scrape) accountFor(value any, fault error) (counter, cause string, err error) {
	if isIncomplete(fault) {
		s.report("item incomplete", causeIncomplete, &spider.Failure{Request: s.lease.Request, Err: fault})
		return countLostItems, causeIncomplete, nil
	}
	if drop, ok := errors.AsType[*spider.DropError](fault); ok {
		s.hooks.dropped(value, fault)
		return countDropped, drop.Reason, nil
	}
	if s.control.obeys(fault) || s.ctx.Err() != nil {
		return "", "", fault
	}
	cause = "pipeline"
	if errors.As(fault, new(encodeError)) {
		cause = "not encodable"
	}
	s.loseItem(s.lease.Request, value, cause, fault)
	return countLostItems, cause, nil
}
