package spider

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider/internal/curl"
	"github.com/trawl/trawl/spider/internal/unwind"
)

// JSONRequest returns a POST of a value as JSON, which asks for JSON in return. A map's keys are sorted, so the
// duplicate filter knows equal requests. A value that cannot be encoded ends the callback with an error.
func JSONRequest(link string, body any) Request {
	data, err := json.Marshal(body)
	if err != nil {
		unwind.Raise(fmt.Errorf("JSON request to %s: %w", weburl.Redact(link), err))
	}
	header := http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, */*;q=0.1"}}
	return Request{URL: link, Method: http.MethodPost, Header: header, Body: data}
}

// FormRequest returns a POST of URL-encoded fields. To submit a form that is on a page, use package form.
func FormRequest(link string, fields url.Values) Request {
	header := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	return Request{URL: link, Method: http.MethodPost, Header: header, Body: []byte(fields.Encode())}
}

// FromCurl returns the request of a curl command, as a browser's "Copy as cURL" writes it for a POSIX shell or for
// Windows' cmd. Nothing is run and no file is read. An option that it does not know is an error. Errors quote no
// argument, as a command often holds secrets.
//
// Options about the connection, such as -k and -L, are ignored. So are the headers that describe the browser's
// connection and cache: Content-Length, Connection, TE, Accept-Encoding, If-None-Match and If-Modified-Since. Firefox
// leaves the content of uploaded files out of its commands. In $'…', \xe9 is one byte, as in bash.
func FromCurl(command string) (Request, error) {
	c, err := curl.Parse(command)
	if err != nil {
		return Request{}, fmt.Errorf("curl command: %w", err)
	}
	return Request{URL: c.URL, Method: c.Method, Header: c.Header, Body: c.Body}, nil
}
