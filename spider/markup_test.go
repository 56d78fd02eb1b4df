package spider

import (
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/trawl/trawl/spider/internal/markup"
)

func encoded(t *testing.T, charset, text string) string {
	t.Helper()
	encoding, err := htmlindex.Get(charset)
	require.NoError(t, err)
	text, err = encoding.NewEncoder().String(text)
	require.NoError(t, err)
	return text
}

// bothWays runs check on a page before and after its tree is built.
func bothWays(contentType, body string, check func(*Response)) {
	check(typedPage(contentType, body))
	res := typedPage(contentType, body)
	res.Doc()
	check(res)
}

const byteOrderMark = "\uFEFF"

var longHead = "<!--" + strings.Repeat("padding ", 1100) + "-->"

func TestCharsets(t *testing.T) {
	for _, c := range []struct{ name, label, head, charset, text string }{
		{"BOM over header", "iso-8859-1", byteOrderMark, "utf-8", "café"},
		{"BOM over meta", "", byteOrderMark + "<meta charset=gbk>", "utf-8", "café"},
		{"UTF-16 by BOM", "utf-8", byteOrderMark, "utf-16le", "日本"},
		{"header over meta", `"KOI8-R"`, "<meta charset=utf-8>", "koi8-r", "Мир"},
		{"single quotes", "'windows-1251'", "", "windows-1251", "Мир"},
		{"header sent twice", "koi8-r, text/html; charset=koi8-r", "", "koi8-r", "Мир"},
		{"beside a bad parameter", "koi8-r; x", "", "koi8-r", "Мир"},
		{"XML declaration", "", `<?xml version="1.0" encoding="koi8-r"?>`, "koi8-r", "Мир"},
		{"meta", "", "<meta charset=Shift_JIS>", "shift_jis", "日本語"},
		{"http-equiv", "", `<META HTTP-EQUIV=Content-Type CONTENT="text/html; charset=EUC-KR">`, "euc-kr", "한국"},
		{"all bytes ASCII", "iso-2022-jp", "", "iso-2022-jp", "日本"},
		{"UTF-16 by header", "utf-16be", "", "utf-16be", "plain"},
		{"GBK as gb2312", "gb2312", "", "gbk", "朱镕基"},
		{"latin1 means windows-1252", "latin1", "", "windows-1252", "“5 €”"},
		{"misspelt header", "uft-8", "<meta charset=windows-1251>", "windows-1251", "Мир"},
		{"meta that cannot be true", "", "<meta charset=utf-16>", "utf-8", "café"},
		{"no label, late UTF-8", "", longHead, "utf-8", "café"},
		{"no label, not UTF-8", "", longHead, "windows-1252", "café"},
		{"late meta", "", longHead + "<meta name=a><META charset='Shift_JIS'/>", "shift_jis", "日本語"},
		{"late http-equiv", "", longHead + `<meta http-equiv=content-type content="text/html;charset=koi8-r">`,
			"koi8-r", "Мир"},
		{"meta across byte 1,024", "", strings.Repeat(" ", 1010) + "<meta charset=windows-1251>", "windows-1251",
			"Мир"},
		{"late meta in a script", "", longHead + "<script>'<meta charset=gbk>'</script>", "utf-8", "café"},
		{"late meta in a comment", "", longHead + "<!-- <meta charset=gbk> -->", "windows-1252", "café"},
		{"header over late meta", "utf-8", longHead + "<meta charset=gbk>", "utf-8", "café"},
		{"a label over valid UTF-8", "", "<meta charset=windows-1252>", "windows-1252", "Ã©"},
	} {
		contentType := strings.TrimSuffix("text/html; charset="+c.label, "; charset=")
		bothWays(contentType, encoded(t, c.charset, c.head+"<h1>"+c.text+"</h1>"), func(res *Response) {
			assert.Equal(t, c.text, res.Text("h1"), c.name)
			assert.Equal(t, c.text, res.Text("body"), c.name)
			assert.Equal(t, c.charset, res.Encoding(), c.name)
		})
	}
	assert.Equal(t, "é\uFFFD", typedPage("text/html; charset=utf-8", "é\xff").Source())
}

func TestMarkupInsideDataNamesNoCharset(t *testing.T) {
	for contentType, body := range map[string]string{
		"application/json":    `{"html": "<meta charset=iso-8859-1>café"}`,
		"application/rss+xml": `<?xml version="1.0"?><rss><![CDATA[<p><meta charset="gbk">café]]></rss>`,
	} {
		assert.Equal(t, body, typedPage(contentType, body).Source())
	}
}

func TestIsHTML(t *testing.T) {
	for _, c := range []struct {
		contentType, body string
		want              bool
	}{
		{"TEXT/HTML ; charset=", "", true},
		{"text/html, text/html", "", true},
		{"application/xhtml+xml", "", true},
		{"text/plain", "<html>", false},
		{"", byteOrderMark + "\n<meta charset=utf-8>", true},
		{"", "Warning: x\n<HTML>\x00", true},
		{"", `<?xml version="1.0"?><html>`, true},
		{"unknown/unknown", "<p>", true},
		{"", `<?xml version="1.0"?><rss>`, false},
		{"", `{"a": "<html>"}`, false},
		{"", "%PDF-1.7 <html>", false},
		{"", "words", false},
	} {
		assert.Equal(t, c.want, typedPage(c.contentType, c.body).IsHTML(), c)
	}
}

func TestXHTML(t *testing.T) {
	for _, head := range []string{"<title/>", `<script src="a.js"/>`, "<style\n/>", "<title><![CDATA[<a>]]></title>"} {
		body := "<html><head>" + head + `</head><body><h1><a id="x"/>A<![CDATA[ <b> ]]><br/>B</h1><textarea/>` +
			`<svg><g><g/><text>in</text></g></svg><div class="no"/><a href="/a">a</a>` +
			`<script><![CDATA[{"a": "<"}]]></script></body></html>`
		bothWays("application/xhtml+xml; charset=utf-8", body, func(res *Response) {
			assert.Equal(t, []string{"http://shop.test/a"}, slices.Collect(res.Links("")), head)
			assert.Equal(t, "A <b> B", res.Text("h1"), head)
			assert.Empty(t, res.Text("#x")+res.Text(".no"), head)
			assert.Equal(t, "in", res.Text("g > text"), head)
			assert.Equal(t, "<", res.CSS("body script").JSON("a").Text(), head)
			assert.Equal(t, body, res.Source())
		})
	}
}

func TestResolveOnARefusedPageIsAnError(t *testing.T) {
	var body strings.Builder
	for i := range 300_000 {
		fmt.Fprintf(&body, "<body a%d>", i)
	}
	res := htmlPage("<math><p></math>" + body.String())
	_, err := res.Resolve("next")
	require.ErrorIs(t, err, markup.ErrTooManyAttributes)
	_, err = res.Root().Resolve("next")
	require.ErrorIs(t, err, markup.ErrTooManyAttributes)
}

func TestLinks(t *testing.T) {
	for _, c := range []struct{ body, selector, want string }{
		{body: "<a href='  /next \n'></a><a href='/ne\r\nxt'>", want: "/next"},
		{body: `<a href=/50%off></a><a href=\dir\next>`, want: "/50%off /dir/next"},
		{body: "<meta charset=windows-1252><a href='/caf\xe9?q=\xe9'>", want: "/caf%C3%A9?q=%E9"},
		{body: "<meta charset=latin1><a href=/?q=&eacute;>", want: "/?q=%E9"},
		{body: "<a href='/s?q=red shoes&amp;copy=1&reg=2'>", want: "/s?q=red%20shoes&copy=1&reg=2"},
		{body: "<a href=/a><a href=http://[bad><a href=tel:1><a href=javascript:x><area href=/b>", want: "/a /b"},
		{body: "<a href=/dir/next#a><a href=x/../next><a href=./next#b>", want: "/dir/next"},
		{body: "<a href='a #b'><a href='a '>", want: "/dir/a%20 /dir/a"},
		{body: "<a href=a></a>" + longHead + "<BASE target=x><BASE HREF=/sub/><base href=/not/>", want: "/sub/a"},
		{body: "<base href='http://[bad'><a href=a>", want: "/dir/a"},
		{body: "<!--<base href=/x/>--><template><base href=/y/></template><a href=a>", want: "/dir/a"},
		{body: "<head><noscript><a href=/a></a></noscript></head><noscript><a href=/b>", want: "/a /b"},
		{body: "<p><noscript><a href=/a>", selector: "noscript a", want: "/a"},
		{body: "<script>'<a href=/a>'</script><textarea><a href=/b></textarea><!--<a href=/c>-->"},
		{body: "\x00<p>\x00<a href=/a>", want: "/a"},
		{body: "<svg><a xlink:href=/a /></svg>", want: "/a"},
		{body: "<li><a href=/a></a><li class=next><a href=/b>", selector: ".next", want: "/b"},
		{body: "<img src=/blank.gif data-src=/a><img srcset='/s 1x, /b 2x'>", selector: "img", want: "/a /b"},
		{body: "<link rel=next href=/a><img src=/b><p id=/c>", selector: "link, img, p::attr(id)", want: "/a /b /c"},
	} {
		bothWays("text/html", c.body, func(res *Response) {
			got := strings.Join(slices.Collect(res.Links(c.selector)), " ")
			assert.Equal(t, c.want, strings.ReplaceAll(got, "http://shop.test", ""), c.body)
		})
	}
}

func TestLargePageIsReadWhole(t *testing.T) {
	repeats := 1 << 20 // 12 MB
	if abridged() {
		repeats /= 16
	}
	bothWays("", "<p>"+strings.Repeat("Some words. ", repeats)+"<a href=/end>", func(res *Response) {
		assert.Equal(t, []string{"http://shop.test/end"}, slices.Collect(res.Links("")))
	})
}

func TestDeepPagesKeepTheirTextAndLinks(t *testing.T) {
	for _, open := range []string{
		"<div>", "<div/>", "<x-y/>", "<b id=%d>", "<p><font size=%d>", "<table><td>", "<ul><li>", "<li><dd>",
		"<div class=c%d>", "<span><div></span>", "<svg><g>", "<noscript>", "<a><object>",
	} {
		var body strings.Builder
		for i := range 600 {
			body.WriteString(strings.ReplaceAll(open, "%d", fmt.Sprint(i)) + "word ")
		}
		bothWays("text/html", body.String()+"<h1>Deep</h1><a href=/end>", func(res *Response) {
			assert.Equal(t, []string{"http://shop.test/end"}, slices.Collect(res.Links("")), open)
			assert.Equal(t, "Deep", res.Text("h1"), open)
			assert.Equal(t, 600, strings.Count(res.Text(""), "word"), open)
		})
	}
	assert.Equal(t, "deep", typedPage("text/xml", strings.Repeat("<a>", 5000)+"<b>deep").Text("b"))
}

func TestUnclosedRecordsKeepTheirOwnFields(t *testing.T) {
	var body strings.Builder
	var want, got []string
	for i := range 1000 {
		fmt.Fprintf(&body, "<div class=book><div class=head><h2><span>%d</span></h2></div><p>More<br>", i)
		want = append(want, fmt.Sprint(i))
	}
	for book := range htmlPage("<main>" + body.String() + "</main>").CSS("main .book") {
		got = append(got, book.Text(".head h2 span"))
	}
	assert.Equal(t, want, got)
}

func TestResolveWhileTheCallbackReads(t *testing.T) {
	for _, body := range []string{"<base href=/sub/>é", "<base href=/sub/><math><p></math>"} {
		res := htmlPage(body)
		var fetches sync.WaitGroup
		for range 4 {
			fetches.Go(func() {
				url, _ := res.Resolve("a?é")
				assert.Equal(t, "http://shop.test/sub/a?%C3%A9", url)
			})
		}
		res.Text("title")
		res.Doc().Find("base").Remove()
		fetches.Wait()
	}
}

// abridged reports whether to spare time, under -short or the race detector.
func abridged() bool {
	info, _ := debug.ReadBuildInfo()
	return testing.Short() ||
		info != nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
