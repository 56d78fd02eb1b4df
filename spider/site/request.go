package site

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
)

// compileRequest makes the template for the requests of this kind.
func (k *kind) compileRequest() {
	p, req := k.plan, &k.template
	switch {
	case k.JSON != nil && k.Form != nil:
		p.refuse(k.key.at("form"), errors.New("a request has one body; give json or form"))
	case k.JSON != nil:
		*req = spider.JSONRequest("", k.JSON)
	case k.Form != nil:
		*req = spider.FormRequest("", valuesOf(k.Form))
	}
	req.RetryUnsafe = req.Body != nil // it only asks for data
	for _, header := range k.Headers {
		if !httpguts.ValidHeaderFieldName(header.Key) || !httpguts.ValidHeaderFieldValue(header.Value) {
			p.refuse(k.key.at("headers", header.Key), errors.New("this is not a valid header"))
		}
		if req.Header == nil {
			req.Header = http.Header{}
		}
		req.Header.Set(header.Key, header.Value)
	}
	req.HTMLOnly, req.Revisit, req.Render = true, k.Paging != nil, k.compileRender()
}

func valuesOf(pairs []Pair) url.Values {
	values := url.Values{}
	for _, pair := range pairs {
		values.Add(pair.Key, pair.Value)
	}
	return values
}

func (k *kind) compileRender() *spider.Render {
	if !k.Render && k.WaitFor == "" && k.Steps == nil && k.Capture == "" {
		return nil
	}
	p, how := k.plan, &spider.Render{WaitFor: k.WaitFor, Capture: k.Capture}
	checkCSS := func(key keyPath, selector string) {
		if p.checkSelector(key, selector, false); hasLanguage(selector) || strings.Contains(selector, "::") {
			p.refuse(key, errors.New("the browser takes only the CSS selector of an element"))
		}
	}
	checkCSS(k.key.at("wait-for"), k.WaitFor)
	p.pattern(k.key.at("capture"), k.Capture)
	for i, step := range k.Steps {
		key := k.key.at("steps").index(i)
		for _, selector := range []Pair{
			{"fill", step.Fill}, {"choose", step.Choose}, {"click", step.Click}, {"scroll-box", step.ScrollBox},
			{"wait-for", step.WaitFor},
		} {
			checkCSS(key.at(selector.Key), selector.Value)
		}
		switch {
		case step.Value != "" && step.Fill == "" && step.Choose == "":
			p.refuse(key.at("value"), errors.New("say where it goes, with fill or choose"))
		case step.Times < 0:
			p.refuse(key.at("times"), fmt.Errorf("give 1 or more, not %d", step.Times))
		case step == Step{Times: step.Times}:
			p.refuse(key, errors.New("the step does nothing; give it an action, such as click"))
		}
		how.Steps = append(how.Steps, spider.Step(step))
	}
	return how
}

// request asks for a page of this kind. JSON and XML are read only from a URL that the user has chosen, or for
// selectors that are paths: a crawl of HTML meets many such files, and has no use for them.
func (k *kind) request(url string, chosen bool) spider.Request {
	req := k.template
	req.URL = url
	if k.isJSON || k.followsPaths() {
		req.AlsoTypes = []string{"json", "plain", "javascript"}
	} else if k.hasSelectors() && (chosen || k.items != nil && weburl.Matches(k.items, url)) {
		req.AlsoTypes = []string{"json", "xml"}
	}
	if k.readsPDF() {
		req.AlsoTypes = append(req.AlsoTypes, "pdf")
		req.HTMLOnly = extension(url) != ".pdf" // whatever the server calls it
	}
	return req
}

func (k *kind) hasSelectors() bool {
	return k.Each != "" || k.Fields != nil || k.detail != nil ||
		slices.ContainsFunc(k.follows, func(f follow) bool { return f.selector != "" })
}

func (k *kind) followsPaths() bool {
	return slices.ContainsFunc(k.follows, func(f follow) bool { return isPath(f.selector) })
}
