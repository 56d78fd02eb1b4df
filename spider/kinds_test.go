package spider_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/spider"
)

// silent gives the callbacks of these tests their Parse method.
type silent struct{}

func (silent) Parse(context.Context, *spider.Response, *spider.Out[string]) error { return nil }

type (
	withUnexported struct {
		silent
		Pages []struct{ number int }
	}
	withInterface struct {
		silent
		Extra map[string]any
	}
	withWrongFail struct{ silent }
)

func (withWrongFail) Fail(error) {}

func TestACallbackThatCannotBeStoredIsRefusedWithTheFix(t *testing.T) {
	for want, callback := range map[string]spider.Callback[string]{
		"withUnexported.Pages.number is unexported; export it":    withUnexported{},
		"withInterface.Extra holds interface {}; give it a concr": withInterface{},
		"has a Fail method that is no errback":                    withWrongFail{},
		"is not a struct":                                         nil,
	} {
		_, err := spider.New("test", callback).Build(nil)
		assert.ErrorContains(t, err, want)
	}
}

type carrier struct {
	Tags   []string
	Since  time.Time
	Note   string           `json:",omitempty"`
	Shared *strings.Builder `json:"-"`
}

func (c *carrier) Parse(_ context.Context, _ *spider.Response, out *spider.Out[string]) error {
	c.Shared.WriteString(strings.Join(c.Tags, ",") + " " + c.Since.Format(time.DateOnly) + " " + c.Note)
	out.Follow("next", silent{})
	return nil
}

func TestCallbackDataIsCopiedAtFollowAndSharedFieldsAreFilled(t *testing.T) {
	var shared strings.Builder
	program, err := spider.New("test", &carrier{Note: "of the listed value", Shared: &shared}).
		StartWith(func(_ context.Context, out *spider.Out[string]) error {
			tags := []string{"a", "b"}
			out.Follow("shop.test/p/7", &carrier{Tags: tags, Since: time.Date(2020, 2, 3, 0, 0, 0, 0, time.UTC)})
			tags[0] = "changed"
			return nil
		}).Build(nil)
	require.NoError(t, err)

	var req *spider.Request
	for output, err := range program.Start(t.Context()) {
		require.NoError(t, err)
		req = output.Request
	}
	var errs []error
	for _, err := range program.Parse(t.Context(), &spider.Response{Request: req, URL: req.URL}) {
		errs = append(errs, err)
	}
	assert.Equal(t, "https://shop.test/p/7", req.URL)
	assert.Equal(t, "a,b 2020-02-03 ", shared.String())
	require.Len(t, errs, 1)
	assert.EqualError(t, errs[0], "follow next: callback spider_test.silent is not listed; add spider_test.silent{} to spider.New")
}

type one[V any] struct {
	silent
	Value V
}

func TestGenericCallbacksStandSideBySide(t *testing.T) {
	const short = "spider_test.one"
	alone := spider.New("test", one[time.Month]{})
	both := func() *spider.Spider[string] { return spider.New("test", one[time.Month]{}, one[[]http.Header]{}) }
	for _, c := range []struct {
		spider       *spider.Spider[string]
		stored, want string
	}{
		{alone, short, short},
		{alone, short + "[time.Month]", short},
		{both(), short + "[time.Month]", short + "[time.Month]"},
		{both(), short + "[[]http.Header]", short + "[[]http.Header]"},
		{both().Renamed(short, one[time.Month]{}), short, short + "[time.Month]"},
	} {
		program, err := c.spider.Build(nil)
		require.NoError(t, err)
		req := &spider.Request{Trail: spider.Trail{Kind: c.stored}}
		assert.NoError(t, program.Check(req))
		assert.Equal(t, c.want, req.Trail.Kind)
	}
	program, err := both().Build(nil)
	require.NoError(t, err)
	assert.ErrorContains(t, program.Check(&spider.Request{Trail: spider.Trail{Kind: short}}), "Renamed(")
}
