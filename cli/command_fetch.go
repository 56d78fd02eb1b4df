package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/middleware/session"
	"github.com/trawl/trawl/spider"
)

func (a *app) fetchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "fetch URL", Short: "Print one page as a spider would get it", SuggestFor: []string{"view"},
		Args: cobra.ExactArgs(1),
	}
	headers := cmd.Flags().Bool("headers", false, "print the final URL, the status and the headers, not the body")
	noRedirect := cmd.Flags().Bool("no-redirect", false, "print a redirect, not the page that it leads to")
	as := spiderFlag(cmd)
	return a.withSettings(cmd, append(a.pageSettings(), "arg"), func(args []string) error {
		var accept []int
		if *noRedirect {
			accept = []int{301, 302, 303, 307, 308}
		}
		return a.browse(*as, args[0], func(get getter) error {
			res, err := get(args[0], accept...)
			switch {
			case res == nil:
				return err
			case *headers:
				return errors.Join(err, printHeaders(a.out, res))
			default:
				_, unwritten := a.out.Write(res.Body)
				return errors.Join(err, unwritten)
			}
		})
	})
}

func printHeaders(w io.Writer, res *spider.Response) error {
	fmt.Fprintln(w, res.Status, res.Request)
	return res.Header.Write(w)
}

// typedURL makes a URL of an argument.
func typedURL(text string) (string, error) {
	url, err := weburl.Typed(text)
	if err != nil {
		return "", usage(fmt.Errorf("URL %q: %w", weburl.Redact(text), err))
	}
	return url, nil
}

// A getter downloads a URL as it was typed. With an unwanted status it gives both the response and an error.
type getter func(url string, acceptStatus ...int) (*spider.Response, error)

func spiderFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("spider", "", "act as the spider `NAME`, with its settings and log-in; "+
		"by default the only one, or else none")
}

// actingSpider returns the spider that --spider means, or nil for none. Unless it is asked for, a binary's only
// spider is left out where it lacks arguments.
func (a *app) actingSpider(name string) (spider.Recipe, error) {
	hasArguments := a.sources["arg"] == fromFlag
	switch {
	case name == "none" && hasArguments:
		return nil, usage(errors.New("-a is for a spider; leave it out with --spider none"))
	case name == "none", name == "" && !hasArguments && (a.isTool || len(a.spiders) > 1):
		return nil, nil
	}
	recipe, err := a.findSpider(name)
	if err != nil || name != "" || a.sources["arg"] != "" {
		return recipe, err
	}
	if _, err := a.withSecrets(recipe).Build(nil); err != nil {
		a.log.Warn("going on without the spider's own settings and log-in", "because", err)
		return nil, nil
	}
	return recipe, nil
}

// browse lets f download pages as a spider would, with one set of cookies, but with no job and no output.
func (a *app) browse(spiderName, firstURL string, f func(get getter) error) error {
	recipe, err := a.actingSpider(spiderName)
	if err != nil {
		return err
	}
	var topics []topic
	if recipe != nil {
		topics = append(topics, &a.arguments)
	} else {
		recipe = spider.New("browse", noCallback{})
	}
	if a.sources["retries"] == "" && a.config.Retries == middleware.DefaultRetries {
		a.config.Retries = 1 // a person is waiting, and has nothing to lose to an outage
	}
	var homes sync.Map // the origins that the user or the spider has named, which count as start hosts
	var result error
	start := func(ctx context.Context) iter.Seq2[spider.Output, error] {
		result = f(func(text string, acceptStatus ...int) (*spider.Response, error) {
			url, err := typedURL(text)
			if err != nil {
				return nil, err
			}
			homes.Store(weburl.Origin(url), true)
			return spider.Fetch(ctx, spider.Request{URL: url, AcceptStatus: acceptStatus})
		})
		return func(func(spider.Output, error) bool) {}
	}
	err = a.tryOut(diverted{recipe, firstURL, func(program *spider.Program) error {
		for _, url := range program.StartURLs {
			homes.Store(weburl.Origin(url), true)
		}
		program.Start = start
		return nil
	}}, func(p *plan) {
		p.config.Sessions = session.Config{Size: min(p.config.Sessions.Size, 1)}
		p.config.HTTP.Exempt = func(req *spider.Request) bool {
			_, isHome := homes.Load(weburl.Origin(req.URL))
			return isHome || weburl.Origin(req.URL) == req.Trail.StartOrigin
		}
	}, topics...)
	return errors.Join(err, result)
}

// A diverted spider keeps its log-in and callbacks, but starts at a page that the user has named.
type diverted struct {
	spider.Recipe
	url    string
	divert func(*spider.Program) error
}

func (d diverted) Build(args spider.Args) (*spider.Program, error) {
	// A spider that must be told where to start, as "site" must, has been told.
	needsURL := slices.ContainsFunc(d.Params(), func(p spider.Param) bool { return p.Name == "url" && p.Required })
	if needsURL && args["url"] == nil {
		args["url"] = []string{d.url}
	}
	program, err := d.Recipe.Build(args)
	if err != nil {
		return nil, err
	}
	program.Checks = nil // they are about a whole crawl
	return program, d.divert(program)
}

type noCallback struct{}

func (noCallback) Parse(context.Context, *spider.Response, *spider.Out[struct{}]) error { return nil }

// tryOut runs a spider with the settings that decide what a download gives, and leaves jobs and feeds alone.
func (a *app) tryOut(recipe spider.Recipe, adjust func(*plan), topics ...topic) (err error) {
	p, err := a.newPlan(recipe, append(topics, a.downloading()...)...)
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
