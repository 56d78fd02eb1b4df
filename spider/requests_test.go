package spider_test

import (
	"fmt"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/trawl/trawl/spider"
)

func ExampleJSONRequest() {
	req := spider.JSONRequest("/api/search", map[string]any{"query": "tides", "page": 2})
	fmt.Println(&req, req.Header.Get("Content-Type"), string(req.Body))
	// Output: POST /api/search application/json {"page":2,"query":"tides"}
}

func ExampleFormRequest() {
	req := spider.FormRequest("/search", url.Values{"q": {"red shoes"}})
	fmt.Println(&req, req.Header.Get("Content-Type"), string(req.Body))
	// Output: POST /search application/x-www-form-urlencoded q=red+shoes
}

func ExampleFromCurl() {
	req, err := spider.FromCurl(`curl 'https://shop.test/api/search' \
		-H 'content-type: application/json' \
		--data-raw '{"query":"tides"}' --compressed`)
	fmt.Println(&req, req.Header, string(req.Body), err)
	// Output: POST https://shop.test/api/search map[Content-Type:[application/json]] {"query":"tides"} <nil>
}

func TestJSONRequestRefusesWhatCannotBeEncoded(t *testing.T) {
	assert.PanicsWithError(t, "JSON request to /api: json: unsupported type: chan int", func() {
		spider.JSONRequest("/api", make(chan int))
	})
}
