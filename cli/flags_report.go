package cli

import (
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/spf13/pflag"

	"github.com/trawl/trawl/engine"
)

// reportTopic is how much a command tells of itself.
type reportTopic struct {
	quiet, verbose bool
	level          slog.LevelVar
	nouns          nouns
}

func (t *reportTopic) define(_ *app, flags *pflag.FlagSet) {
	flags.BoolVarP(&t.quiet, "quiet", "q", false, "print errors only")
	flags.BoolVarP(&t.verbose, "verbose", "v", false, "also log retries, redirects and missing pages")
}

func (t *reportTopic) apply(a *app, p *plan) error {
	a.adviseSuggest(p)
	switch {
	case t.verbose:
		t.level.Set(slog.LevelDebug)
	case t.quiet:
		t.level.Set(slog.LevelError)
	}
	if isSameFile(a.stdout, a.stderr) && (a.output.toStdout() || isStdout(a.stats.path)) {
		return nil // 2>&1, and the file is noted as standard output
	}
	return a.files.redirected("standard error", a.stderr, true)
}

func isSameFile(one, other io.Writer) bool {
	stat := func(stream io.Writer) (info os.FileInfo) {
		if file, ok := stream.(*os.File); ok {
			info, _ = file.Stat() // without it, it is the same as no other
		}
		return info
	}
	return os.SameFile(stat(one), stat(other))
}

// conclude prints the summary and writes the stats.
func (a *app) conclude(p *plan, stats engine.Stats) error {
	if stats.Reason == engine.Broken && (stats.Resumed || stats.Requests() <= stats.Pending) {
		return nil // a crawl that could not even begin has only its error to tell
	}
	if !a.report.quiet {
		lines := summarize(stats, a.report.nouns)
		for _, more := range p.summary {
			lines = append(lines, more(stats)...)
		}
		for _, line := range lines {
			fmt.Fprintln(a.console, line)
		}
	}
	return a.stats.write(a, stats)
}
