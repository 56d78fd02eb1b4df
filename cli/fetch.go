package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/spf13/cobra"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
)

func (a *app) fetchCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "fetch URL", Short: "Print one page as a spider would get it", Args: cobra.ExactArgs(1)}
	headers := cmd.Flags().Bool("headers", false, "print the final URL, the status and the headers, not the body")
	return a.withSettings(cmd, func(_ *cobra.Command, args []string) error {
		return a.browse(func(get getter) error {
			res, err := get(args[0])
			switch {
			case res == nil:
				return err
			case *headers:
				return errors.Join(err, printHeaders(a.stdout, res))
			default:
				_, unwritten := a.stdout.Write(res.Body)
				return errors.Join(err, unwritten)
			}
		})
	})
}

func printHeaders(w io.Writer, res *spider.Response) error {
	fmt.Fprintln(w, res.Status, res.Request)
	return res.Header.Write(w)
}

// A getter downloads a URL as it was typed. With an unwanted status it gives both the response and an error.
type getter func(url string) (*spider.Response, error)

// browse lets f download pages as a crawl would, with one set of cookies, but with no job and no output.
func (a *app) browse(f func(get getter) error) error {
	var typed sync.Map // the origins that the user has named, which count as start hosts
	a.config.HTTP.Exempt = func(req *spider.Request) bool {
		_, ok := typed.Load(weburl.Origin(req.URL))
		return ok
	}
	var result error
	browser := spider.New("browse", noCallback{}).OnOpen(func(ctx context.Context) error {
		result = f(func(text string) (*spider.Response, error) {
			url, err := weburl.Typed(text)
			if err != nil {
				return nil, usage(fmt.Errorf("URL %q: %w", weburl.Redact(text), err))
			}
			typed.Store(weburl.Origin(url), true)
			return spider.Fetch(ctx, spider.Request{URL: url})
		})
		return nil
	})
	return errors.Join(a.tryOut(browser, func(*plan) {}), result)
}

type noCallback struct{}

func (noCallback) Parse(context.Context, *spider.Response, *spider.Out[struct{}]) error { return nil }

// tryOut runs a spider with the settings that decide what a download gives, and leaves jobs and feeds alone.
func (a *app) tryOut(recipe spider.Recipe, adjust func(*plan), topics ...topic) (err error) {
	p, err := a.newPlan(recipe, append(topics, &a.pace, &a.network, &a.browser, &a.report)...)
	defer func() { err = errors.Join(err, p.close()) }()
	if err != nil {
		return err
	}
	p.config.Frontier = nil
	adjust(p)
	eng, err := p.newEngine()
	if err != nil {
		return err
	}
	return eng.Run(a.interrupted, p.sinks...)
}
