package changes

import (
	"context"
	"strings"

	"github.com/trawl/trawl/engine/frontier"
)

// A Sweep ends a run that has no request left: it judges the items that were put off, and those that were not found.
// It may be cut short and run again.
type Sweep struct {
	Claim Claim
	Emit  func(Verdict) error // its writes are to be committed with its item
	// Sound says that the run as a whole has worked. Without that nothing is removed.
	Sound bool

	*Tracker
	horizon uint32 // an item that was last found before this run may be behind a page that was not read
}

// Run returns how many items are in doubt.
func (s *Sweep) Run(ctx context.Context) (inDoubt int64, err error) {
	if err := s.each(ctx, deferredKeys, s.deferred); err != nil {
		return 0, err
	}
	if err := s.each(ctx, pageKeys, s.raiseHorizon); err != nil {
		return 0, err
	}
	err = s.each(ctx, itemKeys, func(ctx context.Context, v frontier.Value) error {
		kind, err := s.notFound(ctx, v)
		if kind == InDoubt {
			inDoubt++
		}
		return err
	})
	if err == nil && inDoubt == 0 {
		err = s.each(ctx, pageKeys, s.forgetPage)
	}
	return inDoubt, err
}

func (s *Sweep) each(ctx context.Context, prefix string, do func(context.Context, frontier.Value) error) error {
	for value, err := range s.store.Scan(ctx, prefix) {
		if err == nil {
			err = do(ctx, value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Sweep) deferred(ctx context.Context, v frontier.Value) error {
	found, err := decodeItem(v.Data)
	if err != nil {
		return err
	}
	if first, err := s.Claim(hash([]byte(v.Key))); !first || err != nil { // a scan may give a key twice
		return err
	}
	it := s.itemOf(*found)
	if err := s.Look(ctx, it); err != nil {
		return err
	}
	verdict, err := s.compareDeferred(it, s.Claim)
	if err != nil {
		return err
	}
	verdict.Writes[v.Key] = nil
	return s.Emit(verdict)
}

func (s *Sweep) raiseHorizon(ctx context.Context, v frontier.Value) error {
	p, err := decodePage(v.Data)
	if err != nil || p.Run != s.run || p.Outcome == Read || s.horizon == always {
		return err
	}
	before, err := s.hides(ctx, p)
	s.horizon = max(s.horizon, before)
	return err
}

// notFound removes an item that this run has not found, unless it is in doubt.
func (s *Sweep) notFound(ctx context.Context, v frontier.Value) (Kind, error) {
	old, err := decodeItem(v.Data)
	if err != nil || old.Run == s.run {
		return "", err
	}
	p, err := s.loadPage(ctx, old.Page)
	if err != nil {
		return "", err
	}
	doubted := old.Run < s.horizon
	if p.Run == s.run { // what goes by its page's URL can be on no other
		doubted = p.Outcome != Read || doubted && !old.IsOfPage
	}
	if doubted || !s.Sound {
		return InDoubt, nil
	}
	// A deferred item may have taken the record a moment ago.
	if first, err := s.Claim(frontier.ID([]byte(strings.TrimPrefix(v.Key, itemKeys)))); !first || err != nil {
		return "", err
	}
	verdict := Verdict{Kind: Removed, Item: old.item(), Writes: Writes{v.Key: nil}}
	if !old.Keyed { // two pages may once have given it at the same moment, and left a record each
		if found, err := s.HasFound(ctx, s.itemOf(*old).content); err != nil {
			return "", err
		} else if found {
			verdict.Kind = ""
		}
	}
	return verdict.Kind, s.Emit(verdict)
}

func (s *Sweep) forgetPage(_ context.Context, v frontier.Value) error {
	p, err := decodePage(v.Data)
	if err != nil || p.Run == s.run {
		return err
	}
	return s.Emit(Verdict{Writes: Writes{v.Key: nil}})
}
