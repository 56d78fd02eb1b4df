package render

import (
	"cmp"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp/kb"

	"github.com/trawl/trawl/spider"
)

func (v *visit) perform(step spider.Step) error {
	if step.Value != "" && step.Fill == "" && step.Choose == "" {
		return failure(causeStep, "a step has a Value, but no Fill or Choose to say where it goes")
	}
	for round := range max(step.Times, 1) {
		if more, err := v.performOnce(step, round == 0); err != nil {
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
func (v *visit) performOnce(step spider.Step, first bool) (more bool, err error) {
	before, err := ask[int](v.ctx, v.tab, "height", step.ScrollBox)
	if err == nil {
		err = v.enter(step)
	}
	if err == nil && step.Click != "" && first && !step.Optional {
		err = v.await("isUsable", step.Click)
	}
	if err == nil && step.Click != "" {
		v.acted.Store(true)
		if more, err = ask[bool](v.ctx, v.tab, "click", step.Click); !more {
			return false, err
		}
	}
	scrolls := step.Scroll || step.ScrollBox != ""
	if err == nil && scrolls {
		err = v.await("scroll", step.ScrollBox)
	}
	if err == nil && step.Script != "" {
		err = v.runScript(step.Script)
	}
	if err == nil && step.Times > 1 && step.WaitFor != "" {
		err = v.settle() // the selector may still match from the time before
	}
	if err == nil {
		err = v.wait(step.WaitFor)
	}
	if err != nil || !scrolls {
		return true, err
	}
	after, err := ask[int](v.ctx, v.tab, "height", step.ScrollBox)
	return more || after > before, err
}

// enter does a step's Fill, Choose and Press.
func (v *visit) enter(step spider.Step) error {
	for _, action := range [][2]string{{"fill", step.Fill}, {"choose", step.Choose}} {
		if function, selector := action[0], action[1]; selector != "" {
			v.acted.Store(true)
			if err := v.await(function, selector, step.Value); err != nil {
				return err
			}
		}
	}
	if step.Press == "" {
		return nil
	}
	key, ok := keyNamed(step.Press)
	if !ok {
		return failure(causeStep, "there is no key %q; give one character, or a name such as Enter or ArrowDown", step.Press)
	}
	v.acted.Store(true)
	for _, event := range kb.Encode(key) { // by the protocol, since a script's key events have no default action
		if err := do(v.ctx, v.tab.session, input.DispatchKeyEvent, *event); err != nil {
			return err
		}
	}
	return nil
}

// keyNamed returns the rune that package kb has for a key.
func keyNamed(name string) (rune, bool) {
	if utf8.RuneCountInString(name) == 1 {
		return []rune(name)[0], true
	}
	for r, key := range kb.Keys {
		if strings.EqualFold(key.Key, name) || r == ' ' && strings.EqualFold(key.Code, name) {
			return r, true
		}
	}
	return 0, false
}

// runScript runs it once, even if the document is replaced meanwhile. The block lets it declare its names again.
func (v *visit) runScript(script string) error {
	v.acted.Store(true)
	answer, err := v.tab.evaluateOnce(v.ctx, pageWorld, "{"+script+"\n}")
	switch {
	case err != nil:
		return failure(causeStep, "the script gave no value: %v", err)
	case answer.ExceptionDetails != nil:
		return failure(causeStep, "the script failed: %.300s", firstLine(answer.ExceptionDetails))
	}
	v.values = append(v.values, &spider.Response{
		Request: &spider.Request{URL: v.first.URL}, URL: v.first.URL, Status: http.StatusOK,
		Header: http.Header{"Content-Type": {"application/json"}}, Body: []byte(cmp.Or(string(answer.Result.Value), "null")),
	})
	return nil
}
