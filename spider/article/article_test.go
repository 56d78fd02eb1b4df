package article_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/article"
)

func page(markup string) *spider.Response {
	return &spider.Response{
		URL: "https://news.test/2024/tides", Header: http.Header{"Content-Type": {"text/html"}}, Body: []byte(markup),
	}
}

var prose = strings.Repeat("<p>The tide came in at noon, and the boats, one after another, rose from the mud.</p>", 8)

func story(content string) *spider.Response {
	return page(`<html lang=en><title>The day of the spring tide</title><base href="/sub/">
		<nav><a href="/">Home</a> <a href="/sport">Sport</a></nav>
		<article><h1>The day of the spring tide</h1><p class=byline>Harbour desk</p>` +
		prose + content + prose + `</article>
		<footer>All rights reserved</footer><script>track()</script>`)
}

func TestReadLeavesOutTheFurnitureAndKeepsTheTree(t *testing.T) {
	res := story(`<p><a href="next">More</a></p>`)
	before := res.Root().HTML()
	a, err := article.Read(res)
	require.NoError(t, err)
	assert.Equal(t, before, res.Root().HTML())
	assert.Equal(t, []string{"The day of the spring tide", "Harbour desk", "en"}, []string{a.Title, a.Byline, a.Language})
	assert.True(t, strings.HasPrefix(a.Markdown, "# The day of the spring tide\n\nThe tide came"), a.Markdown)
	assert.NotRegexp(t, "Sport|rights|track", a.Markdown)
}

func TestMarkdown(t *testing.T) {
	for markup, want := range map[string]string{
		`<p>See <a href=" map#pier ">it</a>.`:             "See [it](https://news.test/sub/map#pier).",
		`<p>See <a href="/g?p=a;h=b+c">it</a>.`:           "(https://news.test/g?p=a;h=b+c)",
		`<p>See <a href="/a (b)">it</a>.`:                 "(https://news.test/a%20%28b%29)",
		`<p>See <a href="mailto:a@news.test">it</a>.`:     "(mailto:a@news.test)",
		`<p>See <a href=" JavaScript:go()">it</a>.`:       "See it.",
		`<p>See <img alt=pier src=p.png>.`:                "![pier](https://news.test/sub/p.png)",
		`<p>See<img src="data:image/png;base64,AAAA">it.`: "Seeit.",
		`<p>Type &lt;script&gt; or *this*.`:               `Type &lt;script&gt; or \*this\*.`,
		`<p>Was <del>5</del>.<template>hidden</template>`: "Was ~~5~~.\n",

		"<pre><code class=language-go>if a {\n\tb()\n}</code></pre>": "```go\nif a {\n\tb()\n}\n```",

		`<table><tr><th>Day<th>Tide<tr><td>Mon<td>4|5<br>m</table>`: "| Day | Tide |\n|---|---|\n| Mon | 4\\|5",

		`<table><tr><th>A<th>B<tr><td colspan=99999999 rowspan=9999999>x</table>`: "| x |",
		`<table><tr><th>Day<th>Tide<tr><td>Mon<td><ul><li>high</ul></table>`:      "Day\n\nTide\n\nMon\n\n- high",
	} {
		got, err := article.Markdown(story(markup))
		require.NoError(t, err)
		assert.Contains(t, got, want, markup)
		assert.Less(t, len(got), 2000, markup)
	}
}

func TestAPageWithNoArticleGivesItsText(t *testing.T) {
	for markup, want := range map[string]string{
		``:                                  "",
		`Closed today`:                      "Closed today",
		`<title>Shop</title><h1>Shop</h1>`:  "# Shop",
		`<footer>Closed today</footer>`:     "Closed today",
		`<nav><a href="/a">Books</a></nav>`: "[Books](https://news.test/a)",
		strings.Repeat("<div>", 600) + "Far down": "Far down",
	} {
		got, err := article.Markdown(page(markup))
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestAPageOfLinksIsNotItsFooter(t *testing.T) {
	links := strings.Repeat(`<li><a href="/a">Tide tables</a>`, 20)
	got, err := article.Markdown(page(`<div role=main><ul>` + links + `</ul></div><div class=footer>` + prose[:170]))
	require.NoError(t, err)
	assert.Equal(t, strings.Repeat("- [Tide tables](https://news.test/a)\n", 20), got+"\n")
}

func TestIndentsAreBounded(t *testing.T) {
	got, err := article.Markdown(page(strings.Repeat("<blockquote>Quoted, again. ", 100)))
	require.NoError(t, err)
	assert.Equal(t, 100, strings.Count(got, "Quoted"))
	assert.NotContains(t, got, strings.Repeat("> ", 25))
}

func TestIsPDF(t *testing.T) {
	res := page("\r\n%PDF-1.4")
	assert.False(t, article.IsPDF(res))
	res.Header.Set("Content-Type", "Application/PDF; charset=binary")
	assert.True(t, article.IsPDF(res))
}

func ExampleMarkdown() {
	res := page(`<nav><a href="/">Home</a></nav>
		<article><p>High water is at <b>noon</b>, as the <a href="/tables">tables</a> said it would be.</p></article>`)
	text, err := article.Markdown(res)
	fmt.Println(text, err)
	// Output: High water is at **noon**, as the [tables](https://news.test/tables) said it would be. <nil>
}
