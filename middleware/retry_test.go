package middleware

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/trawl/trawl/spider"
)

func TestRetryChooses(t *testing.T) {
	failing := func(err error) Fetch {
		return func(context.Context, *spider.Request) (*spider.Response, error) { return nil, err }
	}
	lost := failing(&spider.DownloadError{Transient: true})
	post := spider.Request{Method: http.MethodPost}
	tests := []struct {
		name  string
		req   spider.Request
		fetch Fetch
		want  bool
	}{
		{name: "408", fetch: answering(408, ""), want: true},
		{name: "500", fetch: answering(500, ""), want: true},
		{name: "524", fetch: answering(524, ""), want: true},
		{name: "404", fetch: answering(404, "")},
		{name: "501", fetch: answering(501, "")},
		{name: "connection lost", fetch: lost, want: true},
		{name: "too large", fetch: failing(&spider.DownloadError{})},
		{name: "skipped", fetch: failing(spider.Skip("x"))},
		{name: "asked for", fetch: failing(spider.RetryAfter(0, errors.New("captcha"))), want: true},
		{"accepted", spider.Request{AcceptStatus: []int{503}}, answering(503, ""), false},
		{"POST that may have arrived", post, lost, false},
		{"POST that arrived", post, answering(502, ""), false},
		{"POST that was refused", post, answering(429, ""), true},
		{"POST that was not sent", post, failing(&spider.DownloadError{Transient: true, Unsent: true}), true},
		{"POST on request", spider.Request{Method: http.MethodPost, RetryUnsafe: true}, lost, true},
	}
	for _, tt := range tests {
		_, err := Retry(DefaultRetries)(tt.fetch)(t.Context(), &tt.req)
		assert.Equal(t, tt.want, isRequeue(err), tt.name)
	}
}

func TestRetryBacksOffAndEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fetch, req := Retry(DefaultRetries)(answering(500, "")), &spider.Request{}
		for _, least := range []time.Duration{500 * time.Millisecond, time.Second, 2 * time.Second} {
			_, err := fetch(t.Context(), req)
			req = requireRequeue(t, err, Retried)
			assert.WithinRange(t, req.NotBefore, time.Now().Add(least), time.Now().Add(2*least))
		}
		res, err := fetch(t.Context(), req)
		assert.Equal(t, &spider.StatusError{Status: 500}, err)
		assert.Equal(t, 500, res.Status)
	})
}

func TestRetryAfter(t *testing.T) {
	const date = "Sun, 06 Nov 1994 08:49:37 GMT"
	tests := []struct {
		value, date string
		want        time.Duration
		ok          bool
	}{
		{" 2 ", "", 2 * time.Second, true},
		{"1.5", "", 1500 * time.Millisecond, true},
		{"0", "", 0, true},
		{"99999999999999999999", "", 365 * 24 * time.Hour, true},
		{"Sun, 06 Nov 1994 08:49:40 GMT", date, 3 * time.Second, true},
		{"Sunday, 06-Nov-94 08:49:40 GMT", date, 3 * time.Second, true},
		{"Sun Nov  6 08:49:40 1994", date, 3 * time.Second, true},
		{"Sun, 06 Nov 1994 08:49:40 +0000", date, 3 * time.Second, true},
		{"Sun, 06 Nov 1994 08:49:40 UTC", date, 3 * time.Second, true},
		{"Sat, 01 Jan 2000 00:00:05 GMT", "", 5 * time.Second, true},
		{date, "", 0, true},
		{"-1", "", 0, false},
		{"NaN", "", 0, false},
		{"", "", 0, false},
	}
	synctest.Test(t, func(t *testing.T) {
		for _, tt := range tests {
			wait, ok := retryAfter(http.Header{"Retry-After": {tt.value}, "Date": {tt.date}})
			assert.Equal(t, tt.want, wait, tt.value)
			assert.Equal(t, tt.ok, ok, tt.value)
		}
	})
}
