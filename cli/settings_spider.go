package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/spf13/pflag"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/header"
	"github.com/trawl/trawl/spider"
)

// For gives the spider of that name settings and middleware of its own, as Scrapy's custom_settings does. They go over
// those of [Config], and give way to crawl.toml, the environment and the flags. A is the spider's struct of arguments;
// to do without them, make it struct{}.
func For[A any](name string, adjust func(args A, config *engine.Config)) Option {
	return func(a *app) {
		a.perSpider = append(a.perSpider, adjustment{name, func(given any, config *engine.Config) error {
			args, ok := given.(A)
			if t := reflect.TypeFor[A](); !ok && t != reflect.TypeFor[struct{}]() && t != reflect.TypeFor[any]() {
				return fmt.Errorf("cli.For(%q) takes a %s, which is not that spider's struct of arguments; "+
					"to do without them, take a struct{}", name, t)
			}
			adjust(args, config)
			return nil
		}})
	}
}

// perSpider is what [For] was given.
type perSpider []adjustment

type adjustment struct {
	spider string
	apply  func(args any, config *engine.Config) error
}

func (p perSpider) of(name string) []adjustment {
	return slices.DeleteFunc(slices.Clone(p), func(own adjustment) bool { return own.spider != name })
}

// checkOptions refuses the mistakes in a program's options that would otherwise pass in silence.
func (a *app) checkOptions() error {
	named := map[string]bool{}
	for _, recipe := range a.spiders {
		if named[recipe.Name()] {
			return fmt.Errorf("two spiders are named %s; rename one", recipe.Name())
		}
		named[recipe.Name()] = true
	}
	for _, own := range a.perSpider {
		if !named[own.spider] {
			return fmt.Errorf("cli.For(%q) names no spider; there are %q", own.spider, slices.Sorted(maps.Keys(named)))
		}
	}
	return nil
}

// adjust gives config a spider's own settings, but for those that a source has set.
func (a *app) adjust(config *engine.Config, recipe spider.Recipe, args spider.Args) error {
	own := a.perSpider.of(recipe.Name())
	if len(own) == 0 {
		return nil
	}
	program, err := recipe.Build(args)
	if err != nil {
		return err
	}
	// Only the flags know which field a setting has, and they are bound to a.config.
	defer func(shared engine.Config) { *config, a.config = a.config, shared }(a.config)
	a.config = unshared(*config)
	given := map[*pflag.Flag][]string{}
	a.settings.VisitAll(func(flag *pflag.Flag) {
		if a.sources[flag.Name] != "" {
			given[flag] = valuesOf(flag)
		}
	})
	for _, adjustment := range own {
		err = errors.Join(err, adjustment.apply(program.Args, &a.config))
	}
	a.config = a.config.WithDefaults()
	for flag, texts := range given {
		if slices.Equal(texts, valuesOf(flag)) {
			continue
		}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			err = errors.Join(err, list.Replace(texts))
		} else {
			err = errors.Join(err, flag.Value.Set(texts[0]))
		}
	}
	return err
}

// unshared returns a copy of c whose lists and maps can be changed.
func unshared(c engine.Config) engine.Config {
	c.Download, c.Wire, c.Spider = slices.Clone(c.Download), slices.Clone(c.Wire), slices.Clone(c.Spider)
	c.Credentials, c.AlwaysFollow = slices.Clone(c.Credentials), slices.Clone(c.AlwaysFollow)
	c.HTTP.Allow, c.Pool.Proxies = slices.Clone(c.HTTP.Allow), slices.Clone(c.Pool.Proxies)
	c.RetryStatus, c.NoRetryStatus = slices.Clone(c.RetryStatus), slices.Clone(c.NoRetryStatus)
	c.Header, c.HostLimits = c.Header.Clone(), maps.Clone(c.HostLimits)
	if c.Header == nil {
		c.Header = map[string][]string{}
	}
	return c
}

func valuesOf(flag *pflag.Flag) []string {
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		return slices.Clone(list.GetSlice())
	}
	return []string{flag.Value.String()}
}

// spiderConfigs returns what gives each of a server's jobs the settings of its spider, or false if that has none of its
// own. The browser is that of the server's plan.
func (a *app) spiderConfigs(server *plan) func(name string, args spider.Args) (engine.Config, bool, error) {
	var mu sync.Mutex // jobs begin at any time
	warned := map[[2]string]bool{}
	return func(name string, args spider.Args) (engine.Config, bool, error) {
		recipe, err := a.findSpider(name)
		if err != nil || len(a.perSpider.of(name)) == 0 {
			return engine.Config{}, false, nil
		}
		mu.Lock()
		defer mu.Unlock()
		defer func(files namedFiles) { a.files = files }(a.files)
		p, _ := a.newPlan(recipe) // with no topic, nothing can fail
		p.config.Render.Browser = server.config.Render.Browser
		err = cmp.Or(a.adjust(&p.config, a.withSecrets(recipe), args),
			a.limits.apply(a, p), a.pace.apply(a, p), a.network.apply(a, p), a.browser.apply(a, p))
		for field := range p.config.Header {
			if key := [2]string{name, field}; len(args) > 0 && !header.IsHarmless(field) && !warned[key] {
				warned[key] = true
				a.log.Warn("a job with arguments may start at any host, so it goes without a header that could be a secret; "+
					"put that on the spider's requests, or use Credentials", "spider", name, "header", field)
			}
		}
		return p.config, true, err
	}
}
