package render

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/runtime"

	"github.com/trawl/trawl/spider"
)

const moreTime = "raise --render-timeout or Render.Timeout"

// wait waits for a selector or, without one, for the page to settle. A page that never does is taken as it is.
func (v *visit) wait(selector string) error {
	if selector != "" {
		return v.await(selector, false)
	}
	for {
		before := v.activity.awaitIdle(v.inTime)
		calm, err := ask[bool](v, call("calm"))
		if err != nil {
			return err
		}
		if after, _ := v.activity.state(); calm && after == before || v.inTime.Err() != nil {
			return nil
		}
	}
}

func (v *visit) await(selector string, clickable bool) error {
	const round = 250 // in milliseconds; a new document would start a longer wait afresh
	for {
		late := v.inTime.Err() != nil
		found, err := ask[bool](v, call("matches", selector, clickable, round))
		if err != nil || found {
			return err
		}
		if late {
			return failure(causeTimeout, "nothing matched %q within %v; correct it, or %s",
				selector, v.how.Timeout, moreTime)
		}
	}
}

func (v *visit) perform(step spider.Step) error {
	if step.Click != "" {
		if err := v.await(step.Click, true); err != nil {
			return err
		}
	}
	for range max(step.Times, 1) {
		if more, err := v.performOnce(step); err != nil {
			return err
		} else if v.inTime.Err() != nil {
			return failure(causeTimeout, "the steps were not done within %v; give them a WaitFor, or %s",
				v.how.Timeout, moreTime)
		} else if !more {
			break
		}
	}
	return nil
}

// performOnce reports whether doing it again may bring more.
func (v *visit) performOnce(step spider.Step) (more bool, err error) {
	before, err := ask[int](v, call("height"))
	if err == nil && step.Click != "" {
		v.acted.Store(true)
		if more, err = ask[bool](v, call("click", step.Click)); !more {
			return false, err
		}
	}
	if err == nil && step.Scroll {
		_, err = ask[bool](v, call("scroll"))
	}
	if err == nil && step.Times > 1 && step.WaitFor != "" {
		err = v.wait("") // the selector may still match from the time before
	}
	if err == nil {
		err = v.wait(step.WaitFor)
	}
	if err != nil {
		return false, err
	}
	after, err := ask[int](v, call("height"))
	return more || after > before, err
}

// call returns the expression that calls a function of page.js.
func call(function string, args ...any) string {
	list, _ := json.Marshal(append([]any{}, args...)) // strings, numbers and booleans
	return fmt.Sprintf(`window[Symbol.for("trawl")].%s(...%s)`, function, list)
}

// ask evaluates an expression in the page, and again in the next if the page is replaced meanwhile.
func ask[T any](v *visit, expression string) (value T, err error) {
	params := runtime.EvaluateParams{Expression: expression, AwaitPromise: new(true), ReturnByValue: new(true)}
	for {
		answer, err := cdp.Call(v.ctx, v.tab.session, runtime.Evaluate, params)
		if _, replaced := errors.AsType[*cdproto.Error](err); replaced {
			time.Sleep(10 * time.Millisecond)
			continue
		}
		if err != nil {
			return value, err
		}
		if answer.ExceptionDetails != nil {
			return value, thrown(answer.ExceptionDetails)
		}
		return value, json.Unmarshal(answer.Result.Value, &value)
	}
}

func thrown(details *runtime.ExceptionDetails) error {
	line := details.Text
	if details.Exception != nil && details.Exception.Description != "" {
		line, _, _ = strings.Cut(details.Exception.Description, "\n")
	}
	if strings.Contains(line, "not a valid selector") {
		return failure(causeSelector, "%.300s (the browser takes plain CSS)", line)
	}
	return failure("script error", "the page cannot be read: %.300s", line)
}
