package page

import (
	"bytes"
	"compress/gzip"
	"flag"
	"io"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/testkit/testenv"
	"github.com/trawl/trawl/spider/internal/dom"
	"github.com/trawl/trawl/spider/internal/skim"
)

var (
	oddPages = flag.Int("odd-pages", 300, "how many generated pages to compare with their trees")
	allPages = flag.Bool("all-pages", false, "compare every real page with its tree, and not one in 100")
)

func everyNth() int {
	if *allPages {
		return 1
	}
	return 100
}

func htmlPage(body string) *Page { return New("http://shop.test/dir/page", "text/html", []byte(body)) }

func (p *Page) links(selector string) []string {
	compiled := p.Root().Compile(CSS, selector)
	return slices.Collect(func(yield func(string) bool) { compiled.Links(p.Root(), yield) })
}

func (p *Page) firstText(selector string) string { return p.Root().First(selector).String() }

func (p *Page) firstID(selector string) (id string) {
	p.Root().Compile(CSS, selector).Leading(p.Root(), func(match Selection) bool {
		var found bool
		id, found = dom.Attr(match.Peek(), "id")
		return !found
	})
	return id
}

// describe spells each match of a selector, and one within it.
func (p *Page) describe(selector string) (matches []Selection, spelt []string) {
	p.Root().Compile(CSS, selector).Each(p.Root(), func(match Selection) bool {
		matches, spelt = append(matches, match), append(spelt, spell(match))
		if n := match.Peek(); n != nil && n.Type == html.ElementNode {
			spelt = append(spelt, spell(match.First("div :last-child")), spell(match.First(".x + *, :has(b) ~ *")))
			if len(matches) == 3 { // which needs the whole tree
				spelt = append(spelt, spell(match.First(".x + * *")))
			}
		}
		return true
	})
	return matches, spelt
}

func spell(match Selection) string {
	var text strings.Builder
	for root, n := match.Peek(), match.Peek(); n != nil; n = dom.Following(n, root) {
		text.WriteString(n.Data + "\n")
		for _, attr := range n.Attr {
			text.WriteString(attr.Key + attr.Val)
		}
	}
	return text.String() + match.String()
}

// placeOf spells the way from the root to a node.
func placeOf(n *html.Node) (place []int) {
	for ; n != nil; n = n.Parent {
		place = append(place, 0)
		for before := n.PrevSibling; before != nil; before = before.PrevSibling {
			place[len(place)-1]++
		}
	}
	return place
}

// checkPruned requires that two trees are the same, but for stubs and bare tags in the first.
func checkPruned(t *testing.T, name string, pruned, whole *html.Node) {
	t.Helper()
	if pruned == nil || whole == nil || pruned.Type != whole.Type || pruned.Data != whole.Data ||
		pruned.Namespace != whole.Namespace || pruned.Attr != nil && !skim.IsStub(pruned) && !slices.Equal(pruned.Attr, whole.Attr) {
		require.FailNow(t, "the pruned tree differs", "at %v and %v in %q", placeOf(pruned), placeOf(whole), name)
	}
	if only := pruned.FirstChild; only != nil && only == pruned.LastChild && only.Type != html.ElementNode && skim.IsStub(only) {
		return
	}
	for a, b := pruned.FirstChild, whole.FirstChild; a != nil || b != nil; a, b = a.NextSibling, b.NextSibling {
		checkPruned(t, name, a, b)
	}
}

// checkOutline asks the same of a page with and without its tree, and reports whether it had an outline.
func checkOutline(t *testing.T, crawl *Crawl, name, body string) bool {
	t.Helper()
	fresh := func() *Page {
		p := htmlPage(body)
		p.SetScope(&crawl.unscoped)
		p.leader, p.costLeft = new(pruning), math.MaxInt // so that it is pruned however little that saves
		return p
	}
	plain, outline := fresh(), fresh().outline()
	if outline == nil {
		return false
	}
	for _, bare := range []bool{false, true} {
		cut := outline.Cut(bare)
		checkPruned(t, name, plain.parseFragment(cut.Source()), plain.Tree())
	}
	quick := func() *Page {
		p := fresh()
		p.outlined, p.skimmed = outline, true
		p.setBase(outline.BaseHref)
		return p
	}
	same := func(selector string, ask func(*Page) any) {
		if want, got := ask(plain), ask(quick()); !assert.ObjectsAreEqual(want, got) {
			require.Equal(t, want, got, "%s in %q", selector, name)
		}
	}
	for _, selector := range []string{
		"", "a[href]", "area, a[href$='1']::attr(href)", "frame::attr(src), iframe::attr(src)", "nav li a",
	} {
		same(selector, func(p *Page) any { return p.links(selector) })
	}
	for _, selector := range []string{"title", "h1", ".x", "meta[name]", "link::attr(href)", "[id]", "p", "b", "td"} {
		same(selector, func(p *Page) any {
			return []any{p.firstText(selector), p.Root().First(selector).Exists(), p.firstID(selector)}
		})
	}
	for _, selector := range []string{
		".x", "[class*=price]", "article p, li:nth-child(2) > a", "h1::text", "tr > td", ".x + div, [id] ~ form", "li:has(b)",
	} {
		same(selector, func(p *Page) any {
			matches, spelt := p.describe(selector)
			if len(matches) > 0 && len(body) < 1000 {
				return []any{spelt, placeOf(matches[len(matches)-1].Node())}
			}
			return spelt
		})
	}
	return true
}

// sitePages returns every nth page of each of Debian's documentation sites that is installed.
func sitePages(tb testing.TB, nth int) map[string][]string {
	tb.Helper()
	sites := map[string][]string{}
	for _, site := range []string{"python3.11/html", "postgresql-doc-15/html", "sqlite3", "git-doc"} {
		count := 0
		_ = filepath.WalkDir("/usr/share/doc/"+site+"/", func(path string, _ fs.DirEntry, _ error) error {
			if strings.HasSuffix(path, ".html") {
				if count++; count%nth == 0 {
					body, err := os.ReadFile(path)
					require.NoError(tb, err)
					name, _, _ := strings.Cut(site, "/")
					sites[name] = append(sites[name], string(body))
				}
			}
			return nil
		})
	}
	if len(sites) == 0 {
		tb.Skip("needs Debian's python3.11-doc, postgresql-doc-15, sqlite3-doc or git-doc")
	}
	return sites
}

func TestOutlineAgreesWithTheTreeOnRealSites(t *testing.T) {
	for site, pages := range sitePages(t, everyNth()) {
		crawl, outlined := NewCrawl(), 0
		for _, body := range pages {
			if checkOutline(t, crawl, site+": "+htmlPage(body).firstText("title"), body) {
				outlined++
			}
		}
		t.Logf("%s: %d of %d pages have an outline", site, outlined, len(pages))
		assert.GreaterOrEqual(t, outlined, len(pages)*9/10, site)
	}
}

func TestOutlineAgreesWithTheTreeOnSavedPages(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(testenv.Data(t), "*", "*.html.gz"))
	require.NoError(t, err)
	crawl, tried, outlined := NewCrawl(), 0, 0
	for i := 0; i < len(files); i += everyNth() {
		file, err := os.ReadFile(files[i])
		require.NoError(t, err)
		unzipped, err := gzip.NewReader(bytes.NewReader(file))
		require.NoError(t, err)
		body, err := io.ReadAll(unzipped)
		require.NoError(t, err)
		if tried++; checkOutline(t, crawl, files[i], string(body)) {
			outlined++
		}
	}
	t.Logf("%d of %d pages have an outline", outlined, tried)
	assert.Greater(t, outlined, tried*8/10)
}

var oddMarkup = strings.Split(strings.ReplaceAll(`
<a href=1>|<a href="2">|<A HREF='3' href=4>|<a href=5/>|<a href>|<a>|</a>|<area href=6>|
<a href="?a&amp;b&copy=1&lt">|<a href="&#55;&amp=&x;">|<a/href=8>|<a x/href=9>|<a xlink:href=10>|<base href=/b/>|
<base href="//c/">|<base>|<title>|</title>|<title id=t>T</title>|<h1>|</h1>|<h1 id=h>H</h1>|<h1/>|<h2 class=x>|</h2>|
<h2>I</h2>|<meta name=m id=m>|<meta name>|<link href=l>|<link>|<table>|</table>|<tr>|</tr>|<td>|</td>|<th>|</th>|
<table><td>|<caption>|</caption>|<tbody>|</tbody>|<col>|<colgroup>|<svg>|</svg>|<svg/>|<SVG>|<svgs>|<desc>|</desc>|
<foreignObject>|<math>|<mi>|<template>|</template>|<script>|</script>|</script1>|</script x>|<script/>|<style>|
</style>|<textarea>|</textarea>|<iframe>|</iframe>|<xmp>|<noscript>|</noscript>|<noframes>|<frameset>|<select>|
</select>|<option>|<b>|</b>|<i>|</i>|<span>|</span>|<font color=x>|<p>|</p>|<div>|</div>|<li>|<br>|</br>|<img>|
<button>|<object>|<form>|</form>|<pre>|<head>|</head>|<body>|</body>|</html>|<!--|-->|<!-->|--!>|<![CDATA[|]]>|
<iframe src=f></iframe>|<iframe href=g src="h">|
<!doctype html>|<?|</|<p |<p x="|<p x='|">|x">|</a |<a |href=|=|"|'|/|>|<|-|&#0;|&#13;|x|y |&amp;|&|`,
	"\n", "")+" |\n|\r|\x00|é", "|")

var nestingTags = strings.Split(`div|p|span|a href=n|b|i|font|nobr|ul|li|dd|dl|nav|article|h1|h2|form|button|select|option|`+
	`optgroup|datalist|table|tbody|tr|td|th|caption|colgroup|table><tr><td|template|noscript|svg|g|title|desc|math|mi|`+
	`script|style|textarea|xmp|pre|object|ruby|rt|head|body|dialog|x-y`, "|")

// oddPage is mostly well nested, since only then is anything pruned. A few kinds of piece, each many times, reach deeper
// than all kinds once.
func oddPage(random *rand.Rand) string {
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	pieces := []string{"<a href=a>l</a>", "<hr>", "<input>", "z", "y x"}[random.IntN(4):]
	tags := []string{"div"}
	for range 1 + random.IntN(6) {
		pieces, tags = append(pieces, pick(oddMarkup)), append(tags, pick(nestingTags))
	}
	var page strings.Builder
	var fill func(depth int)
	fill = func(depth int) {
		for range random.IntN(4) + max(2-depth, 0) {
			if depth > 3 || random.IntN(3) == 0 {
				page.WriteString(pick(pieces[:1+random.IntN(len(pieces))]))
				continue
			}
			tag := pick(tags)
			page.WriteString("<" + tag + pick([]string{"", "", "", "", " class=x", ` class="pr&#105;ce" id=i`}) + ">")
			fill(depth + 1)
			for _, opened := range slices.Backward(strings.Split(tag, "><")) {
				if random.IntN(16) > 0 {
					page.WriteString("</" + strings.Fields(opened)[0] + ">")
				}
			}
		}
	}
	page.WriteString(pick([]string{"", "<!doctype html>"}))
	fill(0)
	return page.String()
}

func TestOutlineAgreesWithTheTreeOnOddMarkup(t *testing.T) {
	random, crawl, outlined := rand.New(rand.NewPCG(1, uint64(*oddPages))), NewCrawl(), 0
	pages := *oddPages
	for range pages {
		if body := oddPage(random); checkOutline(t, crawl, body, body) {
			outlined++
		}
	}
	assert.Greater(t, outlined, pages/2)
}

func FuzzOutline(f *testing.F) {
	for _, piece := range oddMarkup {
		f.Add("<h1>a" + piece + "b</h1><a href=c>" + piece + "<a href=d>")
	}
	f.Add("<table><script class=x></script><button><script class=x>moved</script>")
	f.Add("<div class=x>a</div><body class=x>")
	crawl := NewCrawl()
	f.Fuzz(func(t *testing.T, body string) { checkOutline(t, crawl, body, body) })
}

func TestTitleHeadingAndLinksNeedNoTree(t *testing.T) {
	res := htmlPage(`<title>T</title><base href=/sub/><svg><title>icon</title></svg>
		<table><td><h1><a href=a>H</a></h1>`)
	assert.Equal(t, []string{"T", "H", ""}, []string{res.firstText("title"), res.firstText("h1"), res.firstText("h2")})
	assert.Equal(t, []string{"http://shop.test/sub/a"}, res.links("a[href]"))
	assert.Nil(t, res.root)

	res.Doc().Find("h1").Remove()
	assert.False(t, res.Root().First("h1").Exists(), "a change to the tree counts")
	assert.Empty(t, res.links(""))
}

func TestASelectorNeedsNoWholeTreeUntilANodeIsAskedFor(t *testing.T) {
	filler := strings.Repeat("<div><p>Other <b>text</b></p></div>", 50)
	res := htmlPage("<main>" + filler + `</main><ul><li class=ad>A</li><li><i>B</i></li><li class=ad>C</li></ul>`)
	matches := slices.Collect(func(yield func(Selection) bool) { MustCompile(CSS, "ul > li").Each(res.Root(), yield) })
	assert.Equal(t, "B", matches[1].First("ul i").String())
	assert.False(t, res.Root().First("nav a").Exists())
	require.Nil(t, res.root)

	for _, ad := range []Selection{matches[0], matches[2]} {
		ad.Node().Parent.RemoveChild(ad.Node())
	}
	assert.Equal(t, "B", res.Root().First("ul").String(), "a change through a match counts")
	matches[1].Node().FirstChild.FirstChild.Data = "D"
	assert.Equal(t, "D", matches[1].String())
}

func TestACrawlLearnsWhatItsSelectorsNeed(t *testing.T) {
	crawl := NewCrawl()
	visit := func(selectors ...string) (p *Page) {
		for range 2 * minTries {
			p = htmlPage("<main>" + strings.Repeat("<div><p>Other <b>text</b></p></div>", 50) + "</main><ul><li>A</ul><ol><li>B</ol>")
			p.SetScope(&crawl.unscoped)
			for _, selector := range selectors {
				require.NotEmpty(t, p.firstText(selector))
			}
		}
		return p
	}
	assert.Len(t, visit("ul li", "ol li").pruned, 1, "one tree serves both")
	assert.Empty(t, visit("ul > li", "xpath://ol").pruned, "the whole tree would follow")
}

func TestAnyDeepPageIsParsed(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		unit := oddPage(random)
		require.NotPanics(t, func() { htmlPage(strings.Repeat(unit[:min(len(unit), 100)], 550)).Tree() }, unit)
	}
}
