package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/pflag"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/scraper/fill"
)

// fillSettings are what the items must meet for the crawl to pass.
type fillSettings struct {
	require  []string
	minItems int64

	// Set by apply.
	options fill.Options
	meter   *fill.Meter
}

func (s *fillSettings) define(flags *pflag.FlagSet) {
	flags.StringSliceVar(&s.require, "require", nil,
		"exit with 3 unless every item, or that share of them, has a value in `FIELD[=SHARE]`")
	flags.Var(count(&s.minItems, 0), "min-items", "exit with 3 if there are fewer items")
}

func (s *fillSettings) apply(a *app, p *plan) error {
	// A site may have nothing new, and the other workers may have taken every page.
	s.options = fill.Options{MinItems: s.minItems, MayBeEmpty: a.state.onlyNews() || isRedis(a.state.place)}
	for _, text := range s.require {
		requirement, err := fill.ParseRequirement(text)
		if err != nil {
			return usage(fmt.Errorf("--require: %w", err))
		}
		s.options.Require = append(s.options.Require, requirement)
	}
	if err := a.checkFieldNames(p); err != nil {
		return err
	}
	columns := a.output.options.Fields
	for _, name := range columns { // A required field is counted, however many others there are.
		s.options.Require = append(s.options.Require, fill.Requirement{Field: name, Share: 0})
	}
	s.meter = fill.New(s.options)
	p.sinks = append(p.sinks, explainedMeter{s.meter, len(a.output.replace) > 0 && !a.state.changes})
	p.summary = append(p.summary, func(stats engine.Stats) []string {
		if stats.NothingToDo {
			return nil
		}
		rates := s.meter.Rates()
		return append(fillLines(rates), blankColumnLines(columns, rates)...)
	})
	return nil
}

// An explainedMeter also says what a failed check means for the output.
type explainedMeter struct {
	*fill.Meter
	replaces bool
}

func (m explainedMeter) Open(ctx context.Context, job scraper.Job) error {
	engineHooks := job.Hooks
	job.Hooks = &scraper.SinkHooks{}
	err := m.Meter.Open(ctx, job)
	for _, check := range job.Hooks.Checks {
		engineHooks.OnCheck(func(ctx context.Context, items int64) error { return m.explain(check(ctx, items)) })
	}
	return err
}

func (m explainedMeter) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case m.replaces:
		return fmt.Errorf("the check failed, so -O has replaced no earlier output: %w", err)
	}
	return fmt.Errorf("the items are written, but the check failed: %w", err)
}

// fillLines names the fields as --require takes them, with their type if there are several.
func fillLines(rates []fill.Rate) (lines []string) {
	const width = 88
	mixed := slices.ContainsFunc(rates, func(r fill.Rate) bool { return r.Type != rates[0].Type })
	label, text := "filled", ""
	for i, rate := range rates {
		if mixed && rate.Type != "" {
			text += rate.Type + "."
		}
		text += rate.Field + " " + rate.Percent()
		if i+1 < len(rates) && rates[i+1].Type == rate.Type && len(text)+len(rates[i+1].Field) < width {
			text += ", "
			continue
		}
		lines = append(lines, summaryLine(label, text))
		label, text = "", ""
	}
	return lines
}
