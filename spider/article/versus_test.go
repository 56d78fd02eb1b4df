package article_test

import (
	"bytes"
	"net/url"
	"strings"
	"testing"

	"codeberg.org/readeck/go-readability/v2"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/testkit/versus"
	"github.com/trawl/trawl/spider/article"
)

func newConverter() *converter.Converter {
	return converter.NewConverter(converter.WithPlugins(base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(),
		table.NewTablePlugin(table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal))))
}

func BenchmarkVersus(b *testing.B) {
	const text = `<p>The tide came in at <b>noon</b>, and <a href="/boats/{n}">the boats</a>, one by one, rose.</p>`
	for _, c := range []struct {
		feature string
		n       int
		content func(n int) string
	}{
		{"markdown", 50, func(n int) string { return versus.Repeat(n, text) }},
		{"markdown-sections", 20, func(n int) string {
			return versus.Repeat(n, "<section><h2>Day {n}</h2>"+text+text+"<ul><li>High<li>Low</ul></section>")
		}},
		{"markdown-table", 100, func(n int) string {
			return prose + "<table><tr><th>Day<th>Tide" + versus.Repeat(n, "<tr><td>{n}<td>high") + "</table>"
		}},
		{"markdown-list", 100, func(n int) string {
			return prose + "<ul>" + versus.Repeat(n, "<li>On day {n}, high water") + "</ul>"
		}},
		{"markdown-deep", 20, func(n int) string { return versus.Repeat(n, "<div>"+text) }},
	} {
		versus.Run(b, c.feature, func(_ *testing.B, scale int) (trawl, library versus.Side[string]) {
			n := c.n * scale
			markup := `<nav><a href="/">Home</a></nav><article>` + c.content(n) + `</article><footer>Ours</footer>`
			res := page(markup)
			address, _ := url.Parse(res.URL)
			conv := newConverter()
			return func(*testing.B) string {
					text, _ := article.Markdown(page(markup))
					return text
				}, func(*testing.B) string {
					root, _ := html.Parse(bytes.NewReader(res.Body))
					if c.feature == "markdown-deep" { // go-readability drops the outer paragraphs, so it is spared its work
						root = cascadia.Query(root, cascadia.MustCompile("article"))
					} else {
						parser := readability.NewParser()
						found, _ := parser.ParseAndMutate(root, address)
						root = found.Node
					}
					text, _ := conv.ConvertNode(root, converter.WithDomain(res.URL))
					return strings.TrimSpace(string(text))
				}
		})
	}
}
