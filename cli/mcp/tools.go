package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/trawl/trawl/cli/service"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/spider"
)

// The limits of a call that names none. Many clients wait for a minute.
const (
	usualPages      = 20
	usualCheckPages = 200
	usualTime       = 45 * time.Second
	maxError        = 2000
)

// arguments are passed on as they came, so that a number keeps its digits. The API checks them.
type arguments map[string]json.RawMessage

type tool struct {
	name, description string
	params            []spider.Param
	mayWrite          bool // to a site, as a spider's own code may
	run               func(context.Context, arguments) (*page, error)
}

func (s *server) tools() (tools []tool) {
	var ofSite, render []spider.Param
	if s.config.Engine.Render.Browser != nil {
		render = []spider.Param{{Name: "render", Type: "bool", Help: "run the page's JavaScript first"}}
	}
	for _, recipe := range s.config.Spiders {
		switch _, isCheck := recipe.(checkRecipe); {
		case recipe.Name() == "site":
			ofSite = recipe.Params()
			tools = append(tools, s.jobTool("crawl", recipe, usualPages, render,
				"Follow the links within a site, and give an item for each page: its url, status and title, "+
					"its text with markdown, or the fields that you name by CSS selectors."))
		case isCheck:
			tools = append(tools, s.jobTool("check", recipe, usualCheckPages, nil,
				"Find a site's broken links, images, scripts, styles and #fragments. "+
					"Gives an item for each page and broken target."))
		default:
			name := regexp.MustCompile(`[^\w-]`).ReplaceAllString(recipe.Name(), "_")
			if slices.Contains([]string{"scrape", "crawl", "suggest", "more"}, name) {
				name += "_spider"
			}
			own := s.jobTool(name, recipe, usualPages, nil, "Run the spider "+recipe.Name()+", and give its items.")
			own.mayWrite = true
			tools = append(tools, own)
		}
	}
	url := spider.Param{Name: "url", Type: "string", Required: true, Help: "the page's address"}
	ofPage := slices.DeleteFunc(slices.Clone(ofSite), func(p spider.Param) bool {
		return !slices.Contains([]string{"field", "each", "markdown", "main", "auto", "locale"}, p.Name)
	})
	like := spider.Param{Name: "like", Type: "[]string", Help: "NAME[:TYPE]=VALUE finds a selector that gives this value"}
	return append(tools, tool{
		name: "scrape", params: slices.Concat([]spider.Param{url}, ofPage, render), run: s.scrape,
		description: "Read one page. Gives its main text as Markdown, or else the fields that you name by CSS selectors.",
	}, tool{
		name: "suggest", params: append([]spider.Param{url, like}, render...), run: s.suggest,
		description: "Suggest the selectors for a page's records and their fields. " +
			"Pass the args that it gives to scrape or crawl.",
	}, tool{
		name: "more", params: []spider.Param{{Name: "cursor", Type: "string", Required: true}}, run: s.more,
		description: "Get the next page of an answer that has a cursor.",
	})
}

func (t tool) describe() *sdk.Tool {
	input := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}}
	for _, p := range t.params {
		element, isList := strings.CutPrefix(p.Type, "[]")
		schema := &jsonschema.Schema{Type: jsonType(element)}
		if isList {
			schema = &jsonschema.Schema{Type: "array", Items: schema}
		}
		if schema.Description = p.Help; p.Default != "" {
			schema.Description = strings.TrimPrefix(p.Help+"; "+p.Default+" by default", "; ")
		} else if p.Required {
			input.Required = append(input.Required, p.Name)
		}
		input.Properties[p.Name], input.PropertyOrder = schema, append(input.PropertyOrder, p.Name)
	}
	return &sdk.Tool{
		Name: t.name, Description: t.description, InputSchema: input,
		Annotations: &sdk.ToolAnnotations{ReadOnlyHint: !t.mayWrite},
	}
}

func jsonType(goType string) string {
	switch strings.TrimPrefix(strings.TrimRight(goType, "0123456789"), "u") {
	case "bool":
		return "boolean"
	case "int":
		return "integer"
	case "float":
		return "number"
	}
	return "string"
}

// handle reports a failure as the tool's result, where the agent can read it and mend its call.
func (t tool) handle(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	var answer *page
	args, err := t.read(req.Params.Arguments)
	if err == nil {
		answer, err = t.run(ctx, args)
	}
	var text []byte
	if err == nil {
		text, err = encode(answer)
	}
	if err != nil {
		return &sdk.CallToolResult{IsError: true, Content: []sdk.Content{&sdk.TextContent{Text: clip(err.Error())}}}, nil
	}
	return &sdk.CallToolResult{
		Content: []sdk.Content{&sdk.TextContent{Text: string(text)}}, StructuredContent: json.RawMessage(text),
		IsError: answer.Error != "",
	}, nil
}

// encode leaves &, < and > as they are, for an agent reads the JSON as text.
func encode(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(text.Bytes()), err
}

func clip(text string) string { return fmt.Sprintf("%.*s", maxError, text) }

func (t tool) read(given json.RawMessage) (args arguments, err error) {
	if len(given) > 0 && json.Unmarshal(given, &args) != nil {
		return nil, errors.New("the arguments must be an object")
	}
	var names []string
	for _, p := range t.params {
		names = append(names, p.Name)
	}
	known := arguments{}
	for name, value := range args {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("%s has no argument %q; it takes %s", t.name, name, strings.Join(names, ", "))
		} else if string(value) != "null" {
			known[name] = value
		}
	}
	return known, nil
}

func (s *server) scrape(ctx context.Context, args arguments) (*page, error) {
	if args["field"] == nil && args["each"] == nil && args["auto"] == nil && args["markdown"] == nil {
		args["markdown"] = json.RawMessage("true")
	}
	return s.askOnce(ctx, "scrape", args)
}

func (s *server) suggest(ctx context.Context, args arguments) (*page, error) {
	return s.askOnce(ctx, "suggest", args)
}

func (s *server) askOnce(ctx context.Context, path string, args arguments) (*page, error) {
	var answer page
	if err := s.decode(ctx, &answer, http.MethodPost, path, args); err != nil {
		return nil, err
	}
	if answer.Args != nil { // so that they fit both scrape and crawl
		delete(answer.Args, "url")
	}
	return s.firstPage(ctx, answer, &result{items: answer.Items, count: int64(len(answer.Items))})
}

// jobTool returns the tool that runs a spider to its end. Its arguments are the spider's, and members of a job.
func (s *server) jobTool(name string, recipe spider.Recipe, pages int64, members []spider.Param, description string) tool {
	limits := s.config.Engine
	pages, period := min(pages, limits.MaxPages), min(usualTime, limits.MaxTime).String()
	own := slices.DeleteFunc(slices.Clone(recipe.Params()), func(p spider.Param) bool { return p.Env != "" })
	members = slices.DeleteFunc(append([]spider.Param{
		{Name: "max_pages", Type: "int", Default: fmt.Sprint(pages), Help: fmt.Sprint("at most ", limits.MaxPages)},
		{Name: "max_time", Type: "string", Default: period, Help: fmt.Sprint("at most ", limits.MaxTime)},
		{Name: "max_items", Type: "int"},
		{Name: "depth", Type: "int", Help: "how many links from the start to go"},
		{Name: "always_follow", Type: "[]string", Help: "regular expressions for links that were wrongly skipped as a trap"},
	}, members...), func(member spider.Param) bool {
		return slices.ContainsFunc(own, func(p spider.Param) bool { return p.Name == member.Name })
	})
	run := func(ctx context.Context, args arguments) (*page, error) {
		order := map[string]any{"max_pages": pages, "max_time": period}
		for _, member := range members {
			if value, isGiven := args[member.Name]; isGiven {
				order[member.Name] = value
				delete(args, member.Name)
			}
		}
		order["spider"], order["args"] = recipe.Name(), args
		return s.runJob(ctx, order)
	}
	return tool{name: name, description: description, params: slices.Concat(own, members), run: run}
}

func (s *server) runJob(ctx context.Context, order map[string]any) (answer *page, err error) {
	var job service.Job
	if err := s.decode(ctx, &job, http.MethodPost, "jobs", order); err != nil {
		return nil, err
	}
	defer func() {
		if answer == nil || answer.Cursor == "" {
			s.discard(job.ID)
		}
	}()
	const pastAll = "1000000000000" // so that the call sends nothing, and returns at the job's end
	if _, err := s.call(ctx, http.MethodGet, "jobs/"+job.ID+"/items?follow&offset="+pastAll, nil); err != nil {
		return nil, err
	}
	if err := s.decode(ctx, &job, http.MethodGet, "jobs/"+job.ID, nil); err != nil {
		return nil, err
	} else if job.State == service.Failed && job.Items == 0 {
		return nil, errors.New(job.Error)
	}
	head := page{Pages: job.Pages, Failed: job.Stats.Failed, Skipped: job.Stats.Skipped, Warning: job.Error}
	if job.State == service.Failed {
		head.Error, head.Warning = job.Error, ""
	}
	if reason := job.Stats.Reason; reason != engine.Finished {
		head.Incomplete = fmt.Sprintf("it ended early (%s); requests left: %d", cmp.Or(reason, engine.Broken), job.Pending)
	}
	return s.firstPage(ctx, head, &result{job: job.ID, count: job.Items})
}
