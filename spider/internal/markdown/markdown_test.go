package markdown_test

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	goldhtml "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"

	"github.com/trawl/trawl/spider/internal/dom"
	"github.com/trawl/trawl/spider/internal/markdown"
	"github.com/trawl/trawl/spider/internal/page"
)

func parse(markup string) page.Selection {
	return page.New("https://docs.test/guide/", "text/html; charset=utf-8", []byte(markup)).Root()
}

func TestOf(t *testing.T) {
	const fenced = "```python\nif a:\n\n    b()\n```"
	for markup, want := range map[string]string{
		`10<sup>6</sup> of H<sub>2</sub>O`:                                                         "10<sup>6</sup> of H<sub>2</sub>O",
		`<b> bold <i>and</i></b><b> more </b>so`:                                                   "**bold *and* more** so",
		`<i class=a>Lamp</i><span class=b>$5</span><span class=c>0</span><span class=d>New</span>`: "*Lamp* $50 New",

		`<b>Note:</b>glued`:                    "<b>Note:</b>glued",
		"<code>os.</code><code>a`b</code>":     "`` os.a`b ``",
		`<code><a href=x>Type</a></code>`:      "[`Type`](https://docs.test/guide/x)",
		`snake_case, _this_, a < b & c`:        `snake_case, \_this\_, a < b & c`,
		`<p>1. one<p># two<br>- three`:         "1\\. one\n\n\\# two  \n\\- three",
		`Wow!<a href=/a>a</a><a href=/b>b</a>`: `Wow\![a](https://docs.test/a) [b](https://docs.test/b)`,

		`<a href="/?a&amp;copy;b&amp;c">a</a>`: "[a](https://docs.test/?a&amp;copy;b&c)",

		`<math><msup><mn>10</mn><mfrac><mn>1</mn><msub><mi>x</mi><mi>i</mi></msub></mfrac></msup></math>`: "" +
			"10<sup>(1)/(x<sub>i</sub>)</sup>",
		`<math><msqrt><mn>2</mn></msqrt><annotation>sqrt 2</annotation></math>`: "√(2)",

		`<a href=/p><h3>Lamp</h3><p>Brass</a>`: "### [Lamp](https://docs.test/p)\n\n[Brass](https://docs.test/p)",

		`<ol start=9><li>a<ul><li>b<li>c</ul><li><p>d<p>e</ol>f`: "9. a\n   - b\n   - c\n10. d\n\n    e\n\nf",
		"<blockquote><p>a<pre>b\n\nc</pre></blockquote>":         "> a\n>\n> ```\n> b\n>\n> c\n> ```",

		`<h2>Use<a class=headerlink href="#use">¶</a></h2>`: "## Use",
		`<h2><a href="#use"><span>#</span></a> Use</h2>`:    "## Use",
		`<h2><a href="#use">Use</a></h2>`:                   "## Use",

		`<img alt=Pier src="data:image/svg+xml,%3Csvg%3E" data-src=p.png><noscript><img src=p.png></noscript>`: "" +
			"![Pier](https://docs.test/guide/p.png)",

		"<pre>```\n<span class=comment># why</span></pre>": "````\n```\n# why\n````",

		"<div class=highlight-python><div class=highlight><pre>if a:\n\n    b()\n</pre></div></div>":     fenced,
		"<pre data-lang=python><div>if a:</div><div><br></div><div>    b()</div><button>Copy</button>":   fenced,
		"<pre class='brush: python'><span class=linenos>1</span>if a:\n\n<i class=lineno>3</i>    b()\n": fenced,
		"<div class=highlight-python><table class=highlighttable><tr><td class=linenos><div><pre>1\n2\n3</pre></div>" +
			"<td class=code><div class=highlight><pre>if a:\n\n    b()</pre></div></table>": fenced,
		"<table data-language=Python><tr><td class=blob-num>1<td class=blob-code>if a:<tr><td class=blob-num>2" +
			"<td class=blob-code><tr><td class=blob-num>3<td class=blob-code>    b()</table>": fenced,

		`<table><caption>Tides<tr><td>1<td><code>a|b</code><tr><td>2<td><p>c<p>d</table>`: "" +
			"Tides\n\n|  |  |\n|---|---|\n| 1 | `a\\|b` |\n| 2 | c<br>d |",
		`<table><tr><th colspan=2>A<th>B<tr><td rowspan=2>1<td>2<td>3<tr><td>4</table>`: "" +
			"| A |  | B |\n|---|---|---|\n| 1 | 2 | 3 |\n|  | 4 |  |",
		`<table><tr><td>Menu<td>Text</table>`: "Menu\n\nText",
	} {
		got, err := markdown.Of(parse(markup))
		require.NoError(t, err)
		assert.Equal(t, want, got, markup)
	}
}

func TestAValueIsReadAsHTML(t *testing.T) {
	got, err := markdown.Of(parse("").With("<p>Fits <b>all</b>"))
	require.NoError(t, err)
	assert.Equal(t, "Fits **all**", got)
}

func TestParagraph(t *testing.T) {
	assert.Equal(t, "\\# a \\*b\n1\\. c", markdown.Paragraph([]string{" # a  *b", "1. c"}))
}

var reader = goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough),
	goldmark.WithRendererOptions(goldhtml.WithUnsafe()))

// assertSameText has another implementation read the Markdown back. It must show the page's characters, and no others.
func assertSameText(t *testing.T, markup string) {
	root := parse(markup)
	text, err := markdown.Of(root)
	require.NoError(t, err)
	var rendered bytes.Buffer
	require.NoError(t, reader.Convert([]byte(text), &rendered))
	shown := func(n *html.Node) string { return strings.Join(strings.Fields(dom.CleanText(n, false)), "") }
	require.Equal(t, shown(root.Node()), shown(parse(rendered.String()).Node()), "%s\n%s", markup, text)
}

var tokens = strings.Split(`<p> <div> </div> <h2> </h2> <ul> <ol> <li> </ul> </ol> <blockquote> </blockquote> <br> <b> </b> `+
	`<i> </i> <del> </del> <sup> </sup> <code> </code> <pre> </pre> <a/href=/x(> </a> <img/src=i/alt=]> <table><tr><th> `+
	`<tr><td> <td> </table> <span> </span> a a é 1 . ) * _ # - + = | : ! [ ] ( ~ \ &lt; > &amp; amp; &#32; &#32; &#10; `+"`", " ")

func FuzzTextStaysText(f *testing.F) {
	random := rand.NewChaCha8([32]byte{})
	for range 300 {
		picks := make([]byte, 60)
		_, _ = random.Read(picks) // it never fails
		f.Add(picks)
	}
	f.Fuzz(func(t *testing.T, picks []byte) {
		var markup strings.Builder
		for _, pick := range picks {
			markup.WriteString(tokens[int(pick)%len(tokens)])
		}
		if strings.Count(markup.String(), "<pre>") > 1 && strings.Contains(markup.String(), "<table>") {
			return // it may have line numbers, which are left out
		}
		assertSameText(t, markup.String())
	})
}
