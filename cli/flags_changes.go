package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/trawl/trawl/engine"
)

// changesTopic is how a run compares its items with the last one's. It is applied before the outputs.
type changesTopic struct{ ignore []string }

func (t *changesTopic) define(a *app, flags *pflag.FlagSet) {
	flags.BoolVar(&a.state.changes, "changes", false,
		"as --again, but give only the items that are new, changed or removed, by --key or else by URL")
	flags.StringSliceVar(&t.ignore, "ignore-changes", nil, "with --changes, leave the fields `A,B` out of the comparison")
}

func (t *changesTopic) apply(a *app, p *plan) error {
	a.state.changes = a.state.changes || p.config.Changes != nil
	switch {
	case !a.state.changes && len(t.ignore) > 0:
		return usage(errors.New("--ignore-changes is for runs that compare; add --changes"))
	case !a.state.changes:
		return nil
	case a.state.place == "" && p.config.Frontier == nil:
		return usage(errors.New("--changes needs a job that remembers the last run; add --state DIR"))
	case a.state.runs.Incremental:
		return usage(errors.New("--changes checks every page and --incremental skips some; give one of them"))
	case a.workers.sharing.Wait:
		return usage(errors.New("--changes needs a run that ends, and with --wait none does; give one of them"))
	}
	var settings engine.Changes
	if p.config.Changes != nil {
		settings = *p.config.Changes
	}
	if key := trimmed(a.database.options.Key); key != nil {
		settings.Key = key
	}
	t.ignore = trimmed(t.ignore)
	settings.Ignore = slices.Concat(settings.Ignore, t.ignore)
	settings.NoCache = settings.NoCache || a.archive.path != "" // an archive of 304s does not replay
	p.config.Changes = &settings
	if columns := &a.output.options.Fields; len(*columns) > 0 && !slices.Contains(trimmed(*columns), engine.ChangeField) {
		*columns = append(*columns, engine.ChangeField)
	}
	return nil
}

func trimmed(names []string) (all []string) {
	for _, name := range names {
		all = append(all, strings.TrimSpace(name))
	}
	return all
}
