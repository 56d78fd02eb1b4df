package mcp

import (
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/check"
)

// A checkRecipe is the link checker as a [service.Preparer].
type checkRecipe struct{}

type checkArguments struct {
	URLs     []string `arg:"url,required" help:"a start URL"`
	All      bool     `help:"also give the good links and the redirects"`
	Internal bool     `help:"send no request to other sites"`
}

func (checkRecipe) Name() string             { return "check" }
func (r checkRecipe) Params() []spider.Param { return r.Prepare(nil).Params() }

func (r checkRecipe) Build(args spider.Args) (*spider.Program, error) {
	return r.Prepare(&engine.Config{}).Build(args)
}

func (r checkRecipe) Prepare(config *engine.Config) spider.Recipe {
	return spider.WithArgs(r.Name(), func(a checkArguments) (*spider.Spider[check.Row], error) {
		checker, err := check.New(check.Options{URLs: a.URLs, All: a.All, Internal: a.Internal})
		if err != nil {
			return nil, err
		}
		return checker.Spider(config), nil
	})
}
