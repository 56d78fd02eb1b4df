package render

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
)

var (
	//go:embed page.js
	pageScript string
	//go:embed reader.js
	readerScript string
)

// A world is a set of JavaScript globals over the tab's document.
type world string

const (
	pageWorld     world = ""
	isolatedWorld world = "trawl"
)

// ask calls a function of reader.js.
func ask[T any](ctx context.Context, t *tab, function string, args ...any) (T, error) {
	list, _ := json.Marshal(append([]any{}, args...)) // strings and numbers
	return evaluate[T](ctx, t, isolatedWorld, fmt.Sprintf("%s.%s(...%s)", readerScript, function, list))
}

// evaluate runs an expression in the tab's document, and again in the next if that is replaced meanwhile.
func evaluate[T any](ctx context.Context, t *tab, in world, expression string) (value T, err error) {
	for {
		answer, err := t.evaluateOnce(ctx, in, expression)
		if _, replaced := errors.AsType[*cdproto.Error](err); replaced {
			pause(ctx, 10*time.Millisecond)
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

func (t *tab) evaluateOnce(ctx context.Context, in world, expression string) (runtime.EvaluateResult, error) {
	params := runtime.EvaluateParams{Expression: expression, AwaitPromise: new(true), ReturnByValue: new(true)}
	if in != pageWorld {
		// The browser makes one world of a name for each document, and gives that again.
		made, err := cdp.Call(ctx, t.session, page.CreateIsolatedWorld,
			page.CreateIsolatedWorldParams{FrameID: t.frame, WorldName: string(in)})
		if err != nil {
			return runtime.EvaluateResult{}, err
		}
		params.ContextID = made.ExecutionContextID
	}
	return cdp.Call(ctx, t.session, runtime.Evaluate, params)
}

func firstLine(details *runtime.ExceptionDetails) string {
	line := details.Text
	if details.Exception != nil && details.Exception.Description != "" {
		line, _, _ = strings.Cut(details.Exception.Description, "\n")
	}
	return line
}

func thrown(details *runtime.ExceptionDetails) error {
	line := firstLine(details)
	if strings.Contains(line, "not a valid selector") {
		return failure(causeSelector, "%.300s (the browser takes plain CSS)", line)
	}
	return failure("script error", "the page cannot be read: %.300s", line)
}
