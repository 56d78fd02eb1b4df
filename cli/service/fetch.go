package service

import (
	"cmp"
	"context"
	"errors"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/spider"
)

// withFetch calls use with a context in which [spider.Fetch] downloads as a crawl with these settings would.
func withFetch(ctx context.Context, config engine.Config, use func(context.Context) error) error {
	result := make(chan error, 1)
	eng, err := engine.New(spider.New("service", noCallback{}).OnOpen(func(ctx context.Context) error {
		result <- use(ctx)
		return nil
	}), config)
	if err == nil {
		err = eng.Run(ctx)
	}
	select {
	case used := <-result:
		if used != nil {
			return cmp.Or(context.Cause(ctx), used)
		}
		return nil
	default:
		return err
	}
}

// withoutRequest returns the cause within an error of [spider.Fetch].
func withoutRequest(err error) error {
	if download, ok := errors.AsType[*spider.DownloadError](err); ok {
		return download
	} else if skip, ok := errors.AsType[*spider.SkipError](err); ok {
		return skip
	}
	return errors.Unwrap(err)
}

type noCallback struct{}

func (noCallback) Parse(context.Context, *spider.Response, *spider.Out[struct{}]) error { return nil }
