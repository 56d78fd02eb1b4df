package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/scraper/fill"
)

// checkFieldNames refuses a name in the settings that no item of the spider can have. A crawl would find that out
// only at its end, and for --columns by a file of blanks.
func (a *app) checkFieldNames(p *plan) error {
	type use struct{ flag, name string }
	var uses []use
	for _, name := range a.output.options.Fields {
		if name != engine.ChangeField || !a.state.changes {
			uses = append(uses, use{"--columns", name})
		}
	}
	for _, name := range a.changes.ignore {
		uses = append(uses, use{"--ignore-changes", name})
	}
	for _, name := range a.database.options.Key {
		uses = append(uses, use{"--key", name})
	}
	for _, requirement := range a.output.fill.options.Require {
		uses = append(uses, use{"--require", requirement.Field})
	}
	if len(uses) == 0 {
		return nil
	}
	program, err := p.recipe.Build(p.args)
	if err != nil {
		return usage(err)
	} else if program.Fields == nil {
		p.sinks = append(p.sinks, onOpen(a.checkColumnsAtEnd))
		return nil
	}
	for _, u := range uses {
		_, untyped, typed := strings.Cut(u.name, ".")
		if slices.Contains(program.Fields, u.name) || typed && slices.Contains(program.Fields, untyped) {
			continue
		}
		return usage(fmt.Errorf("%s: the items have no field %q; they have %s",
			u.flag, u.name, strings.Join(program.Fields, ", ")))
	}
	return nil
}

// checkColumnsAtEnd fails a crawl in which no item had one of the columns, for a spider whose fields are not known
// beforehand. A worker or an incremental run sees only some items, and so only warns.
func (a *app) checkColumnsAtEnd(job scraper.Job) error {
	job.Hooks.OnCheck(func(context.Context, int64) error {
		blank := blankColumns(a.output.options.Fields, a.output.fill.meter.Rates())
		if blank == nil || job.Incremental || isRedis(a.state.place) {
			return nil
		}
		return fmt.Errorf("--columns names fields that no item has: %s", strings.Join(blank, ", "))
	})
	return nil
}

func blankColumns(columns []string, rates []fill.Rate) (blank []string) {
	for _, name := range columns {
		isOf := func(r fill.Rate) bool { return r.Field == name || r.Type+"."+r.Field == name }
		if len(rates) > 0 && name != engine.ChangeField && !slices.ContainsFunc(rates, isOf) { // the meter sees no change
			blank = append(blank, name)
		}
	}
	return blank
}

func blankColumnLines(columns []string, rates []fill.Rate) (lines []string) {
	for _, name := range blankColumns(columns, rates) {
		lines = append(lines, summaryLine("warning", fmt.Sprintf("no item had the field %q of --columns", name)))
	}
	return lines
}
