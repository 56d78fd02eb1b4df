package service

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/spider"
)

const maxName = 200

// An order says what job to make.
type order struct {
	Name       string    `json:"name,omitempty"`
	Spider     string    `json:"spider,omitempty"`
	Args       arguments `json:"args"`
	SpiderFile string    `json:"spider_file,omitempty"`
	Render     bool      `json:"render,omitempty"`
	Output     string    `json:"output,omitempty"`
	Webhook    string    `json:"webhook,omitempty"`
	Limits
}

const orderExample = `{"spider": "site", "args": {"url": "https://example.com/"}}`

// order returns what would make the same job.
func (j *Job) order() order {
	return order{j.Name, j.Spider, arguments(j.Args), j.SpiderFile, j.Render, j.Output, j.Webhook, j.Limits}
}

// shown returns the order without the passwords in its URLs.
func (o order) shown() order {
	o.Args, o.Webhook = arguments(withoutPasswords(spider.Args(o.Args))), withoutPassword(o.Webhook)
	o.SpiderFile = withoutLogin(o.SpiderFile)
	return o
}

// keepPasswords puts back the passwords of an earlier order, where o has a URL just as that one was shown.
func (o *order) keepPasswords(earlier order) {
	for name, values := range o.Args {
		for _, whole := range earlier.Args[name] {
			if i := slices.Index(values, withoutPassword(whole)); i >= 0 {
				values[i] = whole
			}
		}
	}
	if o.SpiderFile == withoutLogin(earlier.SpiderFile) {
		o.SpiderFile = earlier.SpiderFile
	}
	if o.Webhook == withoutPassword(earlier.Webhook) {
		o.Webhook = earlier.Webhook
	}
}

// accept checks all of an order that can be checked before it runs, and returns the job that it asks for.
func (c *Config) accept(o order) (Job, error) {
	job := Job{
		Summary: Summary{Name: strings.TrimSpace(o.Name), Spider: o.Spider}, Args: spider.Args(o.Args),
		SpiderFile: o.SpiderFile, Limits: o.Limits, Render: o.Render, Output: o.Output, Webhook: o.Webhook,
	}
	if job.Output != "" && c.Outputs[job.Output] == nil {
		return job, invalid("output", "there is no output %q; this server has %s", clip(job.Output), listed(c.outputs()))
	}
	if err := checkWebhook(job.Webhook); err != nil {
		return job, err
	}
	recipe, err := c.recipeFor(&job)
	if err != nil {
		return job, err
	}
	job.Spider, job.Brief = recipe.Name(), briefOf(job.Args)
	if file, ok := recipe.(*fileRecipe); ok {
		job.Name = cmp.Or(job.Name, file.title)
	}
	if utf8.RuneCountInString(job.Name) > maxName || strings.ContainsFunc(job.Name, unicode.IsControl) {
		return job, invalid("name", "name must be one line of at most %d characters", maxName)
	}
	if err := checkArguments(recipe, job.Args); err != nil {
		return job, err
	}
	if _, err := c.settingsFor(&job, recipe); err != nil {
		return job, err
	}
	err = scraper.Try(func() error {
		program, err := recipe.Build(job.Args)
		if err == nil && len(program.StartURLs) > 0 {
			job.URL = clip(weburl.WithoutSecrets(program.StartURLs[0]))
		}
		return err
	})
	if err != nil {
		return job, invalid(job.blame(err), "%w", err)
	}
	return job, nil
}

func (c *Config) outputs() []string { return slices.Sorted(maps.Keys(c.Outputs)) }

// recipeFor returns the spider that a job names, or the server's only one.
func (c *Config) recipeFor(job *Job) (spider.Recipe, error) {
	if job.SpiderFile != "" {
		file, err := c.readSpiderFile(job)
		if err != nil {
			return nil, err
		}
		return file, nil
	} else if job.Spider == "" && len(c.Spiders) == 1 {
		return c.Spiders[0], nil
	} else if recipe := c.spider(job.Spider); recipe != nil {
		return recipe, nil
	}
	var names []string
	for _, recipe := range c.Spiders {
		names = append(names, recipe.Name())
	}
	return nil, invalid("spider", "there is no spider %q; this server has %s", clip(job.Spider), listed(names))
}

func checkArguments(recipe spider.Recipe, args spider.Args) error {
	for _, param := range recipe.Params() {
		field := "args." + param.Name
		if param.Env != "" && args[param.Name] != nil {
			return invalid(field, "argument %s is a secret; the server takes it from %s", param.Name, param.Env)
		}
		if param.Env == "" && param.Required && param.Default == "" && strings.Join(args[param.Name], "") == "" {
			return invalid(field, "spider %s needs the argument %s", recipe.Name(), param.Name)
		}
	}
	return nil
}

// blame returns the member that a spider's error is about: the argument whose value it quotes, if there is one.
func (j *Job) blame(err error) string {
	for _, name := range slices.Sorted(maps.Keys(j.Args)) {
		for _, value := range j.Args[name] {
			_, selector, isPair := strings.Cut(value, "=")
			quotes := func(text string) bool { return strings.Contains(err.Error(), fmt.Sprintf("%q", text)) }
			if quotes(value) || isPair && quotes(selector) {
				return "args." + name
			}
		}
	}
	if j.SpiderFile != "" {
		return "spider_file"
	}
	return "args"
}

// briefOf writes the arguments that tell a job from others on the same site.
func briefOf(args spider.Args) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(args)) {
		for _, value := range args[name] {
			if name != "url" && len(pairs) < maxText {
				pairs = append(pairs, name+"="+weburl.HideSecrets(withoutPassword(value)))
			}
		}
	}
	return clip(strings.Join(pairs, " "))
}

// arguments are a spider's, which JSON may give as any simple value or an array of those.
type arguments spider.Args

func (a *arguments) UnmarshalJSON(data []byte) error {
	var members map[string]json.RawMessage
	if json.Unmarshal(data, &members) != nil {
		return invalid("args", "args cannot be a JSON %s", kindOf(gjson.ParseBytes(data)))
	}
	*a = arguments{}
	for name, value := range members {
		texts, ok := textsOf(value, true)
		if !ok {
			return invalid("args."+name, "argument %s must be a string, a number, a boolean or an array of those", name)
		} else if texts != nil {
			(*a)[name] = texts
		}
	}
	return nil
}

func kindOf(value gjson.Result) string {
	switch {
	case value.IsArray():
		return "array"
	case value.IsBool():
		return "bool"
	}
	return strings.ToLower(value.Type.String())
}

// textsOf writes a JSON value as it would be typed after -a, once for each element. A number keeps all its digits.
func textsOf(value json.RawMessage, outermost bool) (texts []string, ok bool) {
	switch value[0] {
	case '{':
		return nil, false
	case 'n':
		return nil, outermost
	case '"':
		texts = []string{""}
		return texts, json.Unmarshal(value, &texts[0]) == nil
	case '[':
		var elements []json.RawMessage
		if !outermost || json.Unmarshal(value, &elements) != nil {
			return nil, false
		}
		for _, element := range elements {
			text, ok := textsOf(element, false)
			if !ok {
				return nil, false
			}
			texts = append(texts, text...)
		}
		return texts, true
	}
	return []string{string(value)}, true
}
