package render

import (
	"context"
	"fmt"
	"time"
)

// settleLimit is how long timers and changes are awaited in all, after the load and after each step: many pages never
// run out of them.
const settleLimit = 2500 * time.Millisecond

const moreTime = "raise --render-timeout or Render.Timeout"

// wait waits for a selector or, without one, for the page to settle. A match is the user's proof that the page has
// what is wanted, whatever became of its requests so far.
func (v *visit) wait(selector string) error {
	if selector == "" {
		return v.settle()
	}
	if err := v.await("matches", selector); err != nil {
		return err
	}
	v.missing.forget()
	return nil
}

// settle waits until the page has loaded, its requests are answered, no timer is soon due, and nothing has changed for
// a frame. It fails if the page is not whole then.
func (v *visit) settle() error {
	for allowance := settleLimit; ; {
		before, start := v.activity.awaitIdle(v.ctx), time.Now()
		seen, err := ask[struct{ Loaded, Changed, Blank bool }](v.ctx, v.tab, "watch")
		if err != nil {
			return err
		}
		horizon := max(allowance, 0)
		if deadline, _ := v.inTime.Deadline(); seen.Blank { // there is nothing to take yet
			horizon = max(horizon, time.Until(deadline))
		}
		due, err := evaluate[bool](v.ctx, v.tab, pageWorld,
			fmt.Sprintf("window.trawlTimerDue?.(%d) === true", horizon.Milliseconds()))
		if err != nil {
			return err
		}
		// In this order, a request that begins just now is not taken for one that has had no answer.
		missed, incomplete := v.missing.first(seen.Blank)
		switch after, _ := v.activity.state(); {
		case after != before:
		case !seen.Loaded && v.inTime.Err() == nil:
			pause(v.ctx, 5*time.Millisecond)
		case due && horizon > 0 || seen.Changed && allowance > 0:
			pause(v.ctx, 10*time.Millisecond)
			allowance -= min(time.Since(start), 100*time.Millisecond) // a busy machine must not spend it
		case incomplete:
			return missed.failure(ifNotNeeded)
		default:
			return nil
		}
	}
}

// await waits until a function of reader.js is true of a selector, and further arguments.
func (v *visit) await(function, selector string, more ...any) error {
	for {
		late, start := v.inTime.Err() != nil, time.Now()
		found, err := ask[bool](v.ctx, v.tab, function, append([]any{selector}, more...)...)
		if err != nil || found {
			return err
		}
		if late {
			what := fmt.Sprintf("nothing matched %q", selector)
			if len(more) > 0 { // not named, since it may be a password
				what += " and took the value"
			}
			err := failure(causeTimeout, "%s within %v; correct it, or %s", what, v.how.Timeout, moreTime)
			if missed, ok := v.missing.first(false); ok {
				err = missed.failure(what)
			}
			return err
		}
		// The search of a large page must leave it time to run.
		pause(v.inTime, 5*time.Millisecond+min(4*time.Since(start), 250*time.Millisecond))
	}
}

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
}
