package cli

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/scraper/fill"
)

// reportTopic is what a crawl tells of itself.
type reportTopic struct {
	statsFile      string
	quiet, verbose bool
	level          slog.LevelVar
}

func (t *reportTopic) define(_ *app, flags *pflag.FlagSet) {
	flags.StringVar(&t.statsFile, "stats", "", "write the closing counts to `FILE`, as JSON")
	flags.BoolVarP(&t.quiet, "quiet", "q", false, "print errors only")
	flags.BoolVarP(&t.verbose, "verbose", "v", false, "also log retries, redirects and missing pages")
}

func (t *reportTopic) apply(*app, *plan) error {
	switch {
	case t.verbose:
		t.level.Set(slog.LevelDebug)
	case t.quiet:
		t.level.Set(slog.LevelError)
	}
	if t.statsFile == "" {
		return nil
	}
	return checkFilePath("--stats", t.statsFile)
}

// checkFilePath refuses, before the crawl, a path at which no file can be made.
func checkFilePath(flag, path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return usage(fmt.Errorf("%s %s is a folder; name a file", flag, path))
	}
	if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
		return usage(fmt.Errorf("%s %s: there is no folder %s; make it first", flag, path, filepath.Dir(path)))
	}
	return nil
}

// conclude prints the summary and writes the stats.
func (a *app) conclude(p *plan, stats engine.Stats) error {
	// A crawl that could not even begin has only its error to tell.
	began := stats.Reason != engine.Broken || stats.Requests() > stats.Pending && !stats.Resumed
	if !a.report.quiet && began {
		lines := summarize(stats)
		for _, more := range p.summary {
			lines = append(lines, more(stats)...)
		}
		for _, line := range lines {
			fmt.Fprintln(a.console, line)
		}
	}
	if a.report.statsFile == "" || !began {
		return nil
	}
	report := struct {
		engine.Stats
		Filled []fill.Rate `json:"filled,omitempty"`
	}{Stats: stats}
	if meter := a.output.fill.meter; meter != nil {
		report.Filled = meter.Rates()
	}
	data, err := json.MarshalIndent(report, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(a.report.statsFile, append(data, '\n'), 0o666)
}
