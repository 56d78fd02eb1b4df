package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/trawl/trawl/cli/service"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/internal/weburl"
)

func (a *app) jobCommands() []*cobra.Command {
	var asJSON bool
	status := a.jobCommand("status", "Show a job's counts, also while it runs",
		func(ctx context.Context, job frontier.Stored) error { return a.showStatus(ctx, job, asJSON) })
	status.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	failed := a.jobCommand("failed", "List a job's failed requests, with their causes",
		func(ctx context.Context, job frontier.Stored) error { return a.listFailed(ctx, job, asJSON) })
	failed.Flags().BoolVar(&asJSON, "json", false, "print JSON Lines")
	return []*cobra.Command{status, failed, a.jobCommand("retry", "Queue a job's failed requests again", a.retry)}
}

// jobCommand returns a command on the job that --state, or the only argument, names.
func (a *app) jobCommand(name, short string, run func(context.Context, frontier.Stored) error) *cobra.Command {
	cmd := &cobra.Command{Use: name + " --state DIR", Short: short, Args: cobra.MaximumNArgs(1)}
	return a.withSettings(cmd, a.settingsOf(nil, "state", "job"), func(args []string) error {
		if len(args) > 0 {
			if a.sources["state"] == fromFlag {
				return usage(errors.New("name the job once, with --state or as the argument"))
			}
			a.state.place = args[0]
		}
		job, err := a.state.stored(a)
		if err != nil {
			return err
		}
		return run(cmd.Context(), job)
	})
}

func jsonLines(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}

func (a *app) showStatus(ctx context.Context, job frontier.Stored, asJSON bool) error {
	status, err := job.Status(ctx)
	if err != nil {
		return err
	}
	stats := engine.StatsOf(status)
	if asJSON {
		return jsonLines(a.out).Encode(struct {
			Spider    string        `json:"spider"`
			Started   time.Time     `json:"started"`
			Queued    int64         `json:"queued"`
			Done      int64         `json:"done"`
			Failed    int64         `json:"failed"`
			Skipped   int64         `json:"skipped"`
			Items     int64         `json:"items"`
			FailedBy  engine.Causes `json:"failed_by_cause"`
			SkippedBy engine.Causes `json:"skipped_by_cause"`
			Counts    engine.Causes `json:"counts,omitempty"`
			Changes   engine.Causes `json:"changes,omitempty"`
		}{
			status.Spider, status.Started, stats.Pending, stats.Parsed, stats.Failed.Total(), stats.Skipped.Total(),
			stats.Items, stats.Failed, stats.Skipped, stats.Counts, stats.Changes,
		})
	}
	state := "finished"
	if stats.Pending > 0 {
		state = "unfinished"
	}
	fmt.Fprintf(a.out, "Spider %s, begun %s, %s: %s, %s, %s.\n", oneLine(status.Spider),
		status.Started.Local().Format(time.DateTime), state,
		quantity(stats.Pages(), "page"), quantity(stats.Items, "item"), humanize.IBytes(uint64(stats.Bytes)))
	for _, line := range countLines(stats) {
		fmt.Fprintln(a.out, line)
	}
	return nil
}

func (a *app) listFailed(ctx context.Context, job frontier.Stored, asJSON bool) error {
	out, none := bufio.NewWriter(a.out), true
	for failure, err := range job.Failed(ctx) {
		if err == nil {
			none, err = false, writeFailure(out, failure, asJSON)
		}
		if err != nil {
			return errors.Join(err, out.Flush())
		}
	}
	if none && !asJSON {
		fmt.Fprintln(a.console, "No request has failed.")
	}
	return out.Flush()
}

func writeFailure(w io.Writer, f frontier.Failure, asJSON bool) error {
	if asJSON {
		return jsonLines(w).Encode(service.FailureOf(f))
	}
	name := cmp.Or(weburl.HideSecrets(f.Request.String()), "(start)")
	_, err := fmt.Fprintf(w, "%s\t%s\t%s\n", oneLine(name), oneLine(f.Cause), oneLine(f.Detail))
	return err
}

func (a *app) retry(ctx context.Context, job frontier.Stored) error {
	n, err := job.Retry(ctx)
	switch {
	case err != nil:
		return err
	case n == 0:
		fmt.Fprintln(a.console, "No request has failed.")
	default:
		fmt.Fprintf(a.console, "Queued %s again. Run the crawl again to go on.\n", quantity(n, "failed request"))
	}
	return nil
}
