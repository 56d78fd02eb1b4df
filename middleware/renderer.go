package middleware

import (
	"context"

	"github.com/trawl/trawl/spider"
)

// A Renderer runs a downloaded page in a browser. Package render has one.
type Renderer interface {
	// Tabs returns how many pages it works on at once.
	Tabs() int
	// Render returns the page as its scripts leave it, or a redirect if they go elsewhere. It downloads only by
	// [spider.Fetch], and does not change res.
	Render(ctx context.Context, res *spider.Response, how spider.Render) (*spider.Response, error)
}
