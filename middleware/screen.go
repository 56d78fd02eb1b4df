package middleware

import (
	"context"
	"iter"

	"github.com/trawl/trawl/spider"
)

// DefaultURLLength is the longest URL that is followed, in bytes. Common servers refuse request lines beyond it.
const DefaultURLLength = 8192

// Depth skips the requests that are more than limit links away from their start request.
func Depth(limit int) Spider {
	return skipIf("depth", func(req *spider.Request) bool { return req.Trail.Depth > limit })
}

// URLLength skips the requests whose URL is longer than limit bytes, which ends links that grow with every page.
func URLLength(limit int) Spider {
	return skipIf("URL too long", func(req *spider.Request) bool { return len(req.URL) > limit })
}

func skipIf(reason string, unwanted func(*spider.Request) bool) Spider {
	check := func(req *spider.Request) string {
		if unwanted(req) {
			return reason
		}
		return ""
	}
	return func(next Parse) Parse {
		return func(ctx context.Context, res *spider.Response) iter.Seq2[spider.Output, error] {
			return screen(next(ctx, res), check)
		}
	}
}

// screen shows check each request that is not yet skipped. Check may change it, and returns any reason to skip it.
func screen(
	outputs iter.Seq2[spider.Output, error], check func(*spider.Request) string,
) iter.Seq2[spider.Output, error] {
	return func(yield func(spider.Output, error) bool) {
		outputs(func(output spider.Output, err error) bool {
			if output.Request != nil && output.Skip == "" {
				output.Skip = check(output.Request)
			}
			return yield(output, err)
		})
	}
}
