package service

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/scraper/fill"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/site"
)

const siteSpider = "site"

// site returns the spider that needs no code. A server without it runs no spider file and scrapes no page, for its
// operator has not let callers choose any site.
func (c *Config) site() (site.Recipe, bool) {
	recipe, ok := c.spider(siteSpider).(site.Recipe)
	return recipe, ok
}

// A fileRecipe is a caller's spider file. Its only argument takes the place of the file's start.
type fileRecipe struct {
	site     site.Recipe
	file     *site.File
	title    string // the file's name, which as the spider's would choose a table or a file of an output
	settings fileSettings
}

// fileSettings are those that a job takes from its spider file.
type fileSettings struct {
	Limits
	Render   bool     `json:"render"`
	Require  []string `json:"require"`
	MinItems int64    `json:"min_items"`
}

// readSpiderFile gives the file none of the server's environment.
func (c *Config) readSpiderFile(job *Job) (*fileRecipe, error) {
	recipe, ok := c.site()
	if !ok {
		return nil, invalid("spider_file", "this server runs only its own spiders, and no spider file")
	} else if job.Spider != "" && job.Spider != siteSpider {
		return nil, invalid("spider", "a job has a spider or a spider_file, not both")
	}
	f, err := site.Parse([]byte(job.SpiderFile), nil)
	r := &fileRecipe{site: recipe, file: f}
	if err == nil {
		r.title, f.Name = f.Name, ""
		err = r.readSettings()
	}
	if err != nil {
		return nil, invalid("spider_file", "spider_file %w", err)
	}
	return r, nil
}

func (r *fileRecipe) readSettings() error {
	known := []string{
		"always-follow", "delay", "depth", "max-items", "max-pages", "max-time", "min-items", "per-host", "render", "require",
	}
	for _, key := range slices.Sorted(maps.Keys(r.file.Settings)) {
		name, value := strings.ReplaceAll(key, "_", "-"), r.file.Settings[key]
		if !slices.Contains(known, name) {
			return r.file.SettingError(key, fmt.Errorf("a job cannot set this; it can set %s", listed(known)))
		}
		if text, isOne := value.(string); isOne && name == "require" {
			value = strings.Split(text, ",")
		} else if isOne && name == "always-follow" {
			value = []string{text}
		}
		member, err := json.Marshal(map[string]any{strings.ReplaceAll(key, "-", "_"): value})
		if cmp.Or(err, json.Unmarshal(member, &r.settings)) != nil {
			return r.file.SettingError(key, errors.New("this is no value that a job takes for it"))
		} else if _, err := r.checks(); err != nil {
			return r.file.SettingError(key, err)
		}
	}
	return nil
}

// checks returns what the job's items must meet.
func (r *fileRecipe) checks() (fill.Options, error) {
	options := fill.Options{MinItems: r.settings.MinItems}
	for _, text := range r.settings.Require {
		requirement, err := fill.ParseRequirement(text)
		if err != nil {
			return options, err
		}
		options.Require = append(options.Require, requirement)
	}
	return options, nil
}

// applyTo returns a job with the file's settings where it has none of its own.
func (r *fileRecipe) applyTo(job Job) *Job {
	own, file := job.Limits, r.settings
	job.Render, job.Limits = job.Render || file.Render, Limits{
		cmp.Or(own.MaxPages, file.MaxPages), cmp.Or(own.MaxItems, file.MaxItems), cmp.Or(own.MaxTime, file.MaxTime),
		cmp.Or(own.Depth, file.Depth), cmp.Or(own.Delay, file.Delay), cmp.Or(own.PerHost, file.PerHost),
		slices.Concat(own.AlwaysFollow, file.AlwaysFollow),
	}
	return &job
}

// keepFirstPage leaves the file nothing that leads to another page.
func (r *fileRecipe) keepFirstPage() {
	f := r.file
	f.Start, f.Sitemap, f.Pages = f.Start[:min(1, len(f.Start))], false, f.Pages[:1]
	f.Pages[0].Detail, f.Pages[0].Follow, f.Pages[0].Paging = nil, nil, nil
}

func (*fileRecipe) Name() string           { return siteSpider }
func (*fileRecipe) Params() []spider.Param { return nil }

func (r *fileRecipe) Build(args spider.Args) (*spider.Program, error) {
	for name := range args {
		if name != "url" {
			return nil, fmt.Errorf("a spider file takes only the argument url; put %s into the file", name)
		}
	}
	s, err := r.site.Spider(r.file, site.Input{URLs: args["url"]})
	if err != nil {
		return nil, err
	}
	return s.Build(nil)
}

// fieldTypes returns the types that a job with no code gives its fields, for the formats and tables that have types.
func (c *Config) fieldTypes(job *Job) scraper.FieldTypes {
	switch recipe, _ := c.recipeFor(job); recipe := recipe.(type) {
	case *fileRecipe:
		return recipe.file.FieldTypes()
	case site.Recipe:
		if f, err := recipe.File(job.Args); err == nil {
			return f.FieldTypes()
		}
	}
	return nil
}

// withoutLogin returns a spider file as it may be shown.
func withoutLogin(text string) string {
	if text == "" {
		return ""
	}
	if f, err := site.Parse([]byte(text), nil); err == nil && (f.Login != nil || slices.ContainsFunc(f.Start, hasPassword)) {
		return "# This spider file logs in, so it is not shown.\n"
	}
	return text
}
