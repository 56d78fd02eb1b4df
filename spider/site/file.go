package site

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
)

// A File is a spider file: where to start, and what to take and follow on each kind of page. Its keys are a promise to
// users, and docs/spider.schema.json describes them.
type File struct {
	Name     string   `toml:"name"` // "site" if empty
	Start    []string `toml:"start"`
	Sitemap  bool     `toml:"sitemap"` // the pages in the sites' sitemaps also go to the first kind of page
	Domains  []string `toml:"domains"` // where links may lead, besides the start URLs' hosts
	Allow    []string `toml:"allow"`   // these three hold for every Follow, and for the sitemaps
	Deny     []string `toml:"deny"`
	NoParent bool     `toml:"no-parent"`
	Locale   string   `toml:"locale"`
	Login    *Login   `toml:"login"`
	Pages    []Page   `toml:"page"` // the first gets the start URLs

	// Settings are those of crawl.toml. The spider does not read them: whoever runs it applies or refuses each.
	Settings map[string]any `toml:"settings,secret"`

	places places // nil unless it was parsed
}

// A Login is a form that is submitted before the crawl, and again whenever the session has ended.
type Login struct {
	URL       string `toml:"url"`  // of the form's page; it may be relative to the first start URL
	Form      string `toml:"form"` // a selector; the first form with a password if empty
	Fields    []Pair `toml:"fields,secret"`
	Success   string `toml:"success"`    // a selector that must match on the form's answer
	LoggedOut string `toml:"logged-out"` // a selector that matches only once the session has ended
}

// A Page is one kind of page.
type Page struct {
	Name string `toml:"name"`

	Items    string   `toml:"items"`  // a regular expression; only a page with such a URL gives items
	Each     string   `toml:"each"`   // a selector; each match gives an item, where otherwise the page does
	Fields   []Pair   `toml:"fields"` // NAME, NAME:TYPE or either with [], and the selector
	Required []string `toml:"required"`
	Auto     string   `toml:"auto"` // "product" or "article"
	Markdown bool     `toml:"markdown"`
	Main     string   `toml:"main"` // a selector for the text that Markdown takes

	Detail *Detail  `toml:"detail"`
	Follow []Follow `toml:"follow"`
	Paging *Paging  `toml:"paging"`

	// How it is asked for. JSON or Form makes that a POST.
	Headers []Pair         `toml:"headers"`
	JSON    map[string]any `toml:"json"`
	Form    []Pair         `toml:"form"`

	// Any of these puts it in a browser. See [spider.Render].
	Render  bool   `toml:"render"`
	WaitFor string `toml:"wait-for"`
	Steps   []Step `toml:"steps"`
	Capture string `toml:"capture"` // the items come from the JSON that the page fetches from such URLs

}

// A Pair is an entry of a table whose order matters.
type Pair struct{ Key, Value string }

// A Detail sends each item on to a page, whose fields it gains.
type Detail struct {
	Link string `toml:"link"` // a selector, inside the item's match; or else
	URL  string `toml:"url"`  // with {NAME} for the value of a field
	Page string `toml:"page"`
}

// A Follow sends links to a kind of page. A URL is read once, as the kind that asks for it first.
type Follow struct {
	Links string   `toml:"links"` // a selector; all links and frames if empty
	Page  string   `toml:"page"`  // the same kind if empty
	Allow []string `toml:"allow"`
	Deny  []string `toml:"deny"`
}

// Paging leads from a page to the next of its listing, by a number or by a cursor.
type Paging struct {
	// Where the number or the cursor goes: in a parameter of the page's JSON, its form or else its query, or in a URL
	// with {page} or {cursor}.
	Param string `toml:"param"`
	URL   string `toml:"url"`

	Cursor string `toml:"cursor"` // a selector; without it the pages are numbered
	From   *int   `toml:"from"`   // the number of a first page that does not show it; 1
	Step   int    `toml:"step"`   // 1
	To     *int   `toml:"to"`

	// Selectors that say whether there is a next page. A match of false is none.
	While string `toml:"while"`
	Until string `toml:"until"`
}

// A Step is a [spider.Step].
type Step struct {
	Fill      string `toml:"fill"`
	Choose    string `toml:"choose"`
	Value     string `toml:"value"`
	Press     string `toml:"press"`
	Click     string `toml:"click"`
	Scroll    bool   `toml:"scroll"`
	ScrollBox string `toml:"scroll-box"`
	Script    string `toml:"script"`
	Times     int    `toml:"times"`
	WaitFor   string `toml:"wait-for"`
	Optional  bool   `toml:"optional"`
}

// Digest stands for all that decides a crawl's pages and items, apart from its start URLs and settings. A job that was
// begun with one digest must not be resumed with another. Comments, layout and passwords are no part of it.
func (f *File) Digest() string {
	shape := *f
	if shape.Start, shape.Settings = nil, nil; f.Login != nil {
		shape.Login = &Login{URL: f.Login.URL}
	}
	text, _ := json.Marshal(written(shape)) // Parse lets in nothing that JSON cannot hold
	return fmt.Sprintf("%.8x", sha256.Sum256(text))
}

// SettingError returns err with the line of a key in Settings.
func (f *File) SettingError(key string, err error) error { return f.fault(at("settings", key), err) }
