package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	placeholders "github.com/trawl/trawl/internal/placeholder"
	"github.com/trawl/trawl/scraper"
)

// claimFile notes a file that a setting writes, whose name may have placeholders.
func (a *app) claimFile(p *plan, setting, pattern string) error {
	if err := checkFilePattern(setting, pattern); err != nil {
		return err
	}
	return a.claim(p, setting, pattern)
}

// claim notes a file or an object that a setting writes.
func (a *app) claim(p *plan, setting, pattern string) error {
	file := fileAt(setting+" "+pattern, placeholders.FillSpider(pattern, p.recipe.Name()))
	file.written = true
	return a.files.add(file)
}

// checkFilePattern is checkFilePath, except that a folder with a placeholder need not exist, for it is made.
func checkFilePattern(setting, pattern string) error {
	if scheme := schemeOf(pattern); scheme != "" { // the rest is not shown, for it may hold a password
		return usage(fmt.Errorf("%s cannot write to %s://; name a file", setting, scheme))
	}
	if placeholders.In(filepath.Dir(pattern)) {
		return nil
	}
	return checkFilePath(setting, pattern)
}

// outputFile claims a file, and calls use with its name as [plan.fillName] does.
func (a *app) outputFile(p *plan, setting, pattern string, use func(path string) error) error {
	err := p.fillName(setting, pattern, func(_ context.Context, path string) error {
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return fmt.Errorf("%s: %w", setting, err)
		}
		return use(path)
	})
	if err != nil {
		return err
	}
	return a.claimFile(p, setting, pattern)
}

// fillName calls use with an output's name once its placeholders are known: when the job has been opened, and before
// any request. A resumed job gets the same name.
func (p *plan) fillName(setting, pattern string, use func(ctx context.Context, name string) error) error {
	if err := placeholders.Check(pattern); err != nil {
		return usage(fmt.Errorf("%s %s: %w", setting, pattern, err))
	}
	// First, so that its failure leaves the other outputs untouched.
	p.sinks = slices.Insert(p.sinks, 0, scraper.Sink(nameFiller{pattern: pattern, use: use}))
	return nil
}

type nameFiller struct {
	onOpen
	pattern string
	use     func(ctx context.Context, name string) error
}

func (f nameFiller) Open(ctx context.Context, job scraper.Job) error {
	return f.use(ctx, placeholders.Fill(f.pattern, job.Spider, job.Started))
}

// onOpen is a sink that only learns of the job.
type onOpen func(scraper.Job) error

func (f onOpen) Open(_ context.Context, job scraper.Job) error { return f(job) }
func (onOpen) Write(context.Context, []scraper.Item) error     { return nil }
func (onOpen) Close(context.Context, scraper.Ending) error     { return nil }
