package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/spider/check"
)

// Check adds the command that checks a site's links.
func Check() Option { return command((*app).checkCommand) }

// maxReported is how many rows of each kind the report shows. The outputs have them all.
const maxReported = 500

func (a *app) checkCommand() *cobra.Command {
	var options check.Options
	cmd := &cobra.Command{
		Use:   "check URL...",
		Short: "Find a site's broken links",
		Long: "Crawl the start URLs' sites, and check their links, images, scripts, styles and #fragments, and\n" +
			"their links to other sites. Each page and broken target gives a row. Exit 3 if any is broken.",
		Example: `  crawl check example.com
  crawl check http://localhost:8000 --internal -O broken.csv`,
	}
	cmd.Flags().BoolVar(&options.All, "all", false, "also give rows for the good links and the redirects")
	cmd.Flags().BoolVar(&options.Internal, "internal", false, "send no request to other sites")
	topics := []topic{&a.output, &a.database, &a.limits, &a.pace, &a.network, &a.stats, &a.report}
	used := without(a.settingsOf(topics, "allow", "deny"), "require", "min-items", "breadth-first", "concurrent-items", "max-errors",
		"tolerate")
	a.withSettings(cmd, used, func(urls []string) error {
		patterns := func(name string) []string { return a.settings.Lookup(name).Value.(pflag.SliceValue).GetSlice() }
		options.URLs, options.Allow, options.Deny = urls, patterns("allow"), patterns("deny")
		checker, err := check.New(options)
		if err != nil {
			return usage(err)
		}
		// The environment and crawl.toml may have these for other commands.
		a.state, a.changes, a.workers, a.archive = stateTopic{}, changesTopic{}, workersTopic{}, archiveTopic{}
		a.browser, a.output.fill, a.arguments = browserTopic{}, fillSettings{}, argumentsTopic{}
		a.output.mayBeEmpty = true
		a.output.hasReport = terminalOf(a.stdout) != nil && !options.All && !a.report.quiet
		a.output.unmetered, a.report.nouns = true, nouns{page: "target", item: "row"}

		err = a.crawl(checker.Spider(&a.config), &linkReport{checker: checker, rows: map[string][]check.Row{}})
		if n := checker.Totals().Broken; n > 0 {
			err = errors.Join(err, exitError{fmt.Errorf("found %s", quantity(n, "broken link")), exitLost})
		}
		return err
	})
	cmd.Flag("allow").Usage = "check the links of only the start pages and those that match `REGEXP`"
	cmd.Flag("deny").Usage = "leave alone the targets that match `REGEXP`"
	cmd.Flag("depth").Usage = "check the links of the pages up to this many links from a start URL"
	return cmd
}

// A linkReport is the topic that adds the links with a problem to the summary, grouped by page.
type linkReport struct {
	checker *check.Checker
	rows    map[string][]check.Row // by kind
}

func (*linkReport) define(*app, *pflag.FlagSet) {}

func (r *linkReport) apply(_ *app, p *plan) error {
	p.sinks, p.summary = append(p.sinks, r), append(p.summary, r.lines)
	return nil
}

func (r *linkReport) Write(_ context.Context, items []scraper.Item) error {
	for _, item := range items {
		if row, _ := item.Value.(check.Row); len(r.rows[row.Kind()]) < maxReported {
			r.rows[row.Kind()] = append(r.rows[row.Kind()], row)
		}
	}
	return nil
}

func (r *linkReport) lines(engine.Stats) (lines []string) {
	rows := slices.Concat(r.rows[check.Broken], r.rows[check.NotChecked])
	slices.SortFunc(rows, func(a, b check.Row) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Kind(), b.Kind()), cmp.Compare(a.Target, b.Target))
	})
	for i, row := range rows {
		if i == 0 || row.Source != rows[i-1].Source {
			lines = append(lines, "", oneLine(cmp.Or(row.Source, "Start URLs")))
		}
		line := row.Target
		if row.Text != "" {
			line += fmt.Sprintf(" %q", row.Text)
		}
		lines = append(lines, "  "+oneLine(line), "      "+oneLine(row.Problem))
	}
	t := r.checker.Totals()
	if more := t.Broken + t.NotChecked - int64(len(rows)); more > 0 {
		lines = append(lines, "", fmt.Sprintf("And %s more; -O FILE gets them all.", humanize.Comma(more)))
	}
	counts := []string{humanize.Comma(t.Broken) + " broken"}
	for i, n := range []int64{t.NotChecked, t.LeftAlone, t.Unreached} {
		if n > 0 {
			counts = append(counts, humanize.Comma(n)+" "+[]string{check.NotChecked, "left alone", "not reached"}[i])
		}
	}
	return append(lines, "", fmt.Sprintf("%s on %s: %s.", quantity(t.Links, "link"), quantity(t.Pages, "page"), strings.Join(counts, ", ")))
}
