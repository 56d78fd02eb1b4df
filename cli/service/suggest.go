package service

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/suggest"
)

const (
	suggestExample = `{"url": "https://example.com/", "like": ["price:number=9.99"]}`
	suggestedItems = 5
)

type suggestOrder struct {
	URL    string   `json:"url"`
	Like   []string `json:"like"`
	Render bool     `json:"render"`
}

// suggested is a suggestion in the two forms that a job takes, with the first items that it gives.
type suggested struct {
	SpiderFile string            `json:"spider_file"`
	Args       spider.Args       `json:"args"`
	Next       string            `json:"next,omitempty"`
	Items      []json.RawMessage `json:"items"`
}

// A suggester is the callback that looks at the page.
type suggester struct {
	Look func(*spider.Response) `json:"-"`
}

func (s suggester) Parse(_ context.Context, res *spider.Response, _ *spider.Out[struct{}]) error {
	s.Look(res)
	return nil
}

func (s *Service) postSuggest(w http.ResponseWriter, r *http.Request) error {
	o, err := readBody[suggestOrder](w, r, suggestExample)
	if err != nil {
		return err
	}
	job := &Job{Summary: Summary{Spider: siteSpider}, Args: spider.Args{"url": {o.URL}}, Render: o.Render}
	recipe, err := s.config.recipeFor(job)
	if err == nil {
		err = checkArguments(recipe, job.Args)
	}
	if err != nil {
		return err
	}
	return s.answerPage(w, func() (any, error) { return s.scraper.suggest(r.Context(), job, recipe, o.Like) })
}

func (p *pageScraper) suggest(ctx context.Context, job *Job, site spider.Recipe, likes []string) (*suggested, error) {
	var page *spider.Response
	var found suggest.Suggestion
	var missed error
	looker := spider.WithArgs("suggest", func(args struct{ URL string }) (*spider.Spider[struct{}], error) {
		return spider.New("suggest", suggester{func(res *spider.Response) {
			if page == nil { // a second look is at the page without its scripts
				page = copyOf(res)
				found, missed = suggest.From(res, likes...)
			}
		}}).StartAt(args.URL), nil
	})
	if _, err := p.scrape(ctx, job, looker); err != nil {
		return nil, err
	} else if missed != nil {
		return nil, refuse(http.StatusUnprocessableEntity, "%w", missed)
	}

	args := spider.Args{"url": {withoutPassword(found.URL)}}
	for _, field := range found.Fields {
		args["field"] = append(args["field"], field.Key()+"="+field.Selector)
	}
	for name, value := range map[string]string{"each": found.Each, "locale": found.Locale} {
		if value != "" {
			args[name] = []string{value}
		}
	}
	answer := &suggested{SpiderFile: found.SpiderFile(), Args: args, Next: found.Next, Items: []json.RawMessage{}}
	config := fetchingBy(func(context.Context, *spider.Request) (*spider.Response, error) { return page, nil })
	config.MaxItems = suggestedItems
	if tried, err := p.run(ctx, &Job{Args: args}, site, config); err == nil { // they only illustrate
		answer.Items = tried.Items
	}
	return answer, nil
}
