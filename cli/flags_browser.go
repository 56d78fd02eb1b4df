package cli

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/spider"
)

// A Renderer is a browser, which the command line closes.
type Renderer interface {
	middleware.Renderer
	Close() error
}

// browserConfig has the fields of render.Config, which this package does not import.
type browserConfig = struct {
	Path    string
	Tabs    int
	Timeout time.Duration
	Logger  *slog.Logger
}

// Browser makes --render work, and the requests that have a Render. Pass render.New.
func Browser[C ~browserConfig, R Renderer](newBrowser func(C) (R, error)) Option {
	return func(a *app) {
		a.browser.newBrowser = func(config browserConfig) (Renderer, error) { return newBrowser(C(config)) }
	}
}

// browserTopic is which pages go through a browser, and which browser that is.
type browserTopic struct {
	newBrowser func(browserConfig) (Renderer, error)
	config     browserConfig
	mode       renderMode
	waitFor    string
	click      string
	scroll     int
}

// A renderMode is a switch that can also be auto.
type renderMode struct{ isOn, isAuto bool }

func (*renderMode) Type() string { return "bool" } // so that the help shows it as a switch

func (m *renderMode) String() string {
	if m.isAuto {
		return "auto"
	}
	return strconv.FormatBool(m.isOn)
}

func (m *renderMode) Set(text string) (err error) {
	m.isAuto = strings.EqualFold(text, "auto")
	if m.isOn, err = strconv.ParseBool(text); m.isAuto {
		m.isOn, err = true, nil
	}
	return err
}

func (t *browserTopic) define(_ *app, flags *pflag.FlagSet) {
	t.config.Timeout = 30 * time.Second
	flags.VarPF(&t.mode, "render", "", "run each page's JavaScript, in Chromium; =auto only where that changes the items").
		NoOptDefVal = "true"
	flags.StringVar(&t.waitFor, "wait-for", "", "with --render, take a page when this CSS `SELECTOR` matches")
	flags.StringVar(&t.click, "click", "", "with --render, click while this CSS `SELECTOR` has a match")
	flags.Var(count(&t.scroll, 0), "scroll", "with --render, scroll to a page's end up to so often, while it grows")
	flags.Var(duration(&t.config.Timeout), "render-timeout", "the most time for a page in the browser")
	flags.Var(count(&t.config.Tabs, 0), "tabs", "pages in the browser at once; two for each CPU, from 4 to 16, if 0")
	flags.StringVar(&t.config.Path, "browser", "", "the `PROGRAM` of Chromium or Chrome, if it is not on PATH")
}

func (t *browserTopic) apply(_ *app, p *plan) error {
	rendering := &p.config.Render
	if t.mode.isOn {
		rendering.Auto = t.mode.isAuto
		how := *cmp.Or(rendering.All, &spider.Render{})
		how.WaitFor, how.Steps = cmp.Or(t.waitFor, how.WaitFor), slices.Concat(how.Steps, t.steps())
		rendering.All = &how
	} else if t.waitFor != "" || t.steps() != nil {
		return usage(errors.New("--wait-for, --click and --scroll are for pages in a browser; add --render"))
	}
	if rendering.Browser != nil {
		return nil
	}
	browser, err := t.open(p.config.Logger)
	switch {
	case err == nil:
		rendering.Browser = browser
		p.cleanup = append(p.cleanup, browser.Close)
	case rendering.All != nil || rendering.Auto || t.config.Path != "":
		return usage(err)
	default: // most crawls need none
		rendering.Browser = missingBrowser{err}
	}
	return nil
}

func (t *browserTopic) steps() (steps []spider.Step) {
	if t.click != "" { // only the time-out ends it, so that no page is cut short in silence
		steps = append(steps, spider.Step{Click: t.click, Times: math.MaxInt32, Optional: true})
	}
	if t.scroll > 0 {
		steps = append(steps, spider.Step{Scroll: true, Times: t.scroll})
	}
	return steps
}

// open starts no process yet.
func (t *browserTopic) open(log *slog.Logger) (Renderer, error) {
	if t.newBrowser == nil {
		return nil, leftOut("a browser", "middleware/render", "cli.Browser(render.New)")
	}
	t.config.Logger = log
	return t.newBrowser(t.config)
}

// A missingBrowser fails each page that needs it, with the reason why it is missing.
type missingBrowser struct{ why error }

func (missingBrowser) Tabs() int { return 1 }

func (m missingBrowser) Render(context.Context, *spider.Response, spider.Render) (*spider.Response, error) {
	return nil, &spider.DownloadError{Cause: "no browser", Err: m.why}
}
