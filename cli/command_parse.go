package cli

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/scraper/feed"
	"github.com/trawl/trawl/spider"
)

func (a *app) parseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "parse URL",
		Short: "Take one page through a callback, and print its items and requests",
		Long: "Take one page through a callback. Its items go to standard output and its requests are listed;\n" +
			"--depth follows them. No feed or job is touched.",
		Args: cobra.ExactArgs(1),
	}
	var page onePage
	name := cmd.Flags().String("spider", "", "the spider's `NAME`, if there are several")
	cmd.Flags().StringVarP(&page.kind, "callback", "c", "", "the callback's type `NAME`; the spider's first by default")
	cmd.Flags().StringVar(&page.data, "data", "", "the callback's fields, as `JSON`")
	cmd.Flags().BoolVar(&page.pipeline, "pipeline", false, "also take the items through the pipeline")

	return a.withSettings(cmd, a.settingsOf(a.downloading(), "arg"), func(args []string) error {
		recipe, err := a.findSpider(*name)
		if err != nil {
			return err
		}
		if page.url, err = typedURL(args[0]); err != nil {
			return err
		}
		lines, err := feed.Stream(a.stdout, feed.Options{})
		if err != nil {
			return err
		}
		return a.tryOut(diverted{recipe, page.url, page.divert}, func(p *plan) {
			p.sinks = append(p.sinks, lines)
			p.config.MaxDepth = cmp.Or(p.config.MaxDepth, engine.None)
			p.config.Hooks.OnSkipped = func(req *spider.Request, reason string) {
				verdict := "skip (" + reason + ")"
				if reason == "depth" {
					verdict = "follow"
				}
				line := fmt.Sprintf("%s %s -> %s %s", verdict, req, req.Trail.Kind, req.Trail.Data)
				fmt.Fprintln(a.console, oneLine(weburl.HideSecrets(line)))
			}
		}, &a.arguments)
	})
}

// onePage is where parse starts, with a callback chosen by name.
type onePage struct {
	url, kind, data string
	pipeline        bool
}

func (o *onePage) divert(program *spider.Program) error {
	i := slices.IndexFunc(program.Kinds, func(kind string) bool {
		unqualified := regexp.MustCompile(`\w+\.`).ReplaceAllString(kind, "")
		return o.kind == "" || strings.EqualFold(kind, o.kind) || strings.EqualFold(unqualified, o.kind)
	})
	if i < 0 {
		known := strings.Join(program.Kinds, ", ")
		return fmt.Errorf("spider %s has no callback %s; it has %s", program.Name, o.kind, known)
	}
	req := &spider.Request{URL: o.url, Trail: spider.Trail{Kind: program.Kinds[i], Data: []byte(o.data)}}
	if err := program.Check(req); err != nil {
		return fmt.Errorf("--data: %w", err)
	}
	program.Start = func(context.Context) iter.Seq2[spider.Output, error] {
		return func(yield func(spider.Output, error) bool) { yield(spider.Output{Request: req}, nil) }
	}
	if !o.pipeline {
		program.Process = func(_ context.Context, item any) (any, error) { return item, nil }
	}
	return nil
}
