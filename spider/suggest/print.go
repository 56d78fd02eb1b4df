package suggest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"go/format"
	"strconv"
	"strings"
	"unicode"

	"github.com/trawl/trawl/spider/extract"
)

const commentLength = 64

// SpiderFile returns the suggestion as a file for "crawl run", with the samples as comments.
func (s Suggestion) SpiderFile() string {
	var b strings.Builder
	fmt.Fprintf(&b, "start = [%s]\n", quote(s.URL))
	if s.Locale != "" {
		fmt.Fprintf(&b, "locale = %s # how to read 1,234 and 01/02/2024\n", quote(s.Locale))
	}
	b.WriteString("\n[[page]]\n")
	if s.Each != "" {
		fmt.Fprintf(&b, "name = \"listing\"\neach = %s # %d on this page\n", quote(s.Each), s.Records)
	} else {
		b.WriteString("name = \"item\"\n")
	}
	if s.Next != "" {
		fmt.Fprintf(&b, "follow = [{ links = %s }] # the next page\n", quote(s.Next))
	}
	b.WriteString("\n[page.fields]\n")
	for _, f := range s.Fields {
		key := f.Key()
		if !plainName.MatchString(key) {
			key = quote(key)
		}
		fmt.Fprintf(&b, "%s = %s # %s\n", key, quote(f.Selector), f.comment())
	}
	return b.String()
}

// quote returns a string of both JSON and TOML.
func quote(text string) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always can be
	return strings.ReplaceAll(strings.TrimSpace(b.String()), "\x7f", `\u007f`)
}

// comment quotes the samples, so that no text of the page can end the line.
func (f Field) comment() string {
	var quoted []string
	room := commentLength
	for _, sample := range f.Samples {
		letters := []rune(sample)
		if len(letters) > room && len(quoted) > 0 {
			break
		} else if len(letters) > room {
			sample = string(letters[:room]) + "…"
		}
		quoted, room = append(quoted, strconv.Quote(sample)), room-len(letters)
	}
	return strings.Join(quoted, ", ")
}

// GoSpider returns the suggestion as a main package, with the samples as comments.
func (s Suggestion) GoSpider() (string, error) {
	var fields strings.Builder
	if s.Locale != "" {
		fmt.Fprintf(&fields, "_ struct{} `locale:%q`\n", s.Locale)
	}
	names, imports := map[string]bool{}, `"context"`
	for _, f := range s.Fields {
		if f.Type == extract.AsMarkdown {
			return "", fmt.Errorf("%s: a struct tag cannot give Markdown; use %s:html", f.Name, f.Name)
		}
		name := goName(f.Name)
		for names[name] {
			name += "_"
		}
		names[name] = true
		fmt.Fprintf(&fields, "%s %s %s // %s\n", name, f.goType(), f.goTag(), f.comment())
		if f.Type == extract.AsDate {
			imports = `"context"; "time"`
		}
	}
	parse := "item, err := extract.From[Item](res)\nif err == nil { out.Item(item) }\n"
	if s.Each != "" {
		parse = fmt.Sprintf("items, err := extract.All[Item](res, %q)\nfor _, item := range items { out.Item(item) }\n", s.Each)
	}
	if s.Next != "" {
		parse += fmt.Sprintf("for link := range res.Links(%q) { out.Follow(link, Page{}) }\n", s.Next)
	}
	source, err := format.Source(fmt.Appendf(nil, goSpider, imports, &fields, parse, s.URL))
	return string(source), err
}

const goSpider = `// This spider began as the output of "crawl suggest --go".
package main

import (
	%s

	"github.com/trawl/trawl/cli"
	"github.com/trawl/trawl/cli/extras"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/extract"
)

// An Item is what the spider gives.
type Item struct {
%s}

// Page is the callback for each page.
type Page struct{}

func (Page) Parse(_ context.Context, res *spider.Response, out *spider.Out[Item]) error {
%sreturn err
}

func main() {
	cli.Main(spider.New("items", Page{}).StartAt(%q).Within(), extras.All())
}
`

func goName(name string) (exported string) {
	for _, word := range strings.FieldsFunc(name, func(r rune) bool { return !isWordly(r) }) {
		letters := []rune(word)
		exported += string(unicode.ToUpper(letters[0])) + string(letters[1:])
	}
	if exported == "" || !unicode.IsUpper([]rune(exported)[0]) {
		return "Field" + exported
	}
	return exported
}

// goType is one that may be missing.
func (f Field) goType() string {
	name := cmp.Or(map[extract.Type]string{
		extract.AsNumber: "float64", extract.AsPrice: "extract.Price", extract.AsDate: "time.Time", extract.AsBool: "bool",
	}[f.Type], "string")
	if f.All {
		return "[]" + name
	}
	return "*" + name
}

func (f Field) goTag() string {
	language, selector := "css", f.Selector
	prefix, rest, _ := strings.Cut(selector, ":")
	if name, ok := map[string]string{"json": "path", "xpath": "xpath", "schema": "schema"}[prefix]; ok && !strings.Contains(rest, " || ") {
		language, selector = name, rest
	}
	tag := fmt.Sprintf("json:%q %s:%q", f.Name, language, selector)
	if f.Type == extract.AsURL || f.Type == extract.AsHTML {
		tag += fmt.Sprintf(" extract:%q", f.Type)
	}
	if !strconv.CanBackquote(tag) {
		return strconv.Quote(tag)
	}
	return "`" + tag + "`"
}
