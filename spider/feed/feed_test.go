package feed_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/trawl/trawl/internal/practice"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/feed"
	"github.com/trawl/trawl/spider/spidertest"
)

func streamed(body string) *spider.Response {
	return &spider.Response{URL: "https://shop.test/feeds/all", Stream: io.NopCloser(strings.NewReader(body))}
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	w.Write([]byte(text))
	w.Close()
	return packed.String()
}

func utf16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

// show returns each record as text, and each error after an exclamation mark.
func show[R any](records iter.Seq2[R, error], text func(R) string) (shown []string) {
	for record, err := range records {
		if err != nil {
			shown = append(shown, "! "+err.Error())
		} else {
			shown = append(shown, text(record))
		}
	}
	return shown
}

func products(res *spider.Response) []string {
	return show(feed.XML(res, "product"), func(p spider.Selection) string {
		return p.Attr("", "id") + " " + p.Text("name")
	})
}

func TestXML(t *testing.T) {
	const two = `<product id="1"><name>Thé &amp; co</name></product><product id='2'><name>1 &lt; 2</name></product>`
	const plain = "<all>" + two + "</all>"
	latin := strings.ReplaceAll(plain, "é", "\xe9")
	for name, body := range map[string]string{
		"plain": plain,
		"prologue": "\uFEFF\n<?xml version=\"1.1\"?><!DOCTYPE all [<!ELEMENT all ANY>]>" +
			"<!-- > <product> -->" + plain + "\n",
		"markup in the DOCTYPE": `<!DOCTYPE all [<!-- 5" > <a> --><!ENTITY b '<b><product>"</product></b>'>]>` +
			plain,
		"nested":          "<all><meta a='>'/><all/><list>" + two + "</list></all>",
		"prefix and case": strings.ReplaceAll(plain, "product", "g:Product"),
		"CDATA": strings.ReplaceAll(plain, "</name>",
			"</name><x><![CDATA[> </product>]]></x><product>in</product>"),
		"bare & and <":           strings.NewReplacer("&amp;", "&", "&lt;", "<").Replace(plain),
		"Latin-1":                `<?xml version="1.0" encoding="ISO-8859-1"?>` + latin,
		"undeclared":             latin,
		"UTF-16":                 utf16(`<?xml version="1.0" encoding="UTF-16"?>` + plain),
		"not UTF-16":             `<?xml version="1.0" encoding="UTF-16"?>` + plain,
		"gzip with junk":         gzipped(plain) + "<!-- served in 3 ms -->",
		"gzip with a line break": gzipped(plain) + "\n",
		"gzip in parts":          gzipped(plain[:20]) + gzipped("") + gzipped(plain[20:]),
	} {
		assert.Equal(t, []string{"1 Thé & co", "2 1 < 2"}, products(streamed(body)), name)
	}
	assert.Len(t, products(&spider.Response{Body: []byte(plain)}), 2, "not streamed")
	assert.Empty(t, products(streamed("<all/>")))
	assert.Equal(t, []string{"1 Tea"}, products(streamed(`<product id="1"><name>Tea</name></product>`)))
}

func TestXMLFaults(t *testing.T) {
	const one = `<product id="1"/>`
	long := gzipped("<all>" + one + strings.Repeat("<x/>", 1000) + "</all>")
	for body, want := range map[string]string{
		"<all>" + one:                                     `^1 \|! .*after 1 records: the document is cut short`,
		"<all>" + one + "<product><name>T":                `^1 \|! .*cut short`,
		"<all><product><a =/></product>" + one + "</all>": `^! the record "<product><a =.*\|1 $`,
		"<!DOCTYPE html><html></html>":                    "HTML page",
		`{"product": 1}`:                                  "not XML",
		long[:len(long)-12]:                               "! .*unexpected EOF$",
	} {
		assert.Regexp(t, want, strings.Join(products(streamed(body)), "|"))
	}
	bomb := streamed(long)
	bomb.Request = &spider.Request{MaxSize: 1024}
	assert.Contains(t, strings.Join(products(bomb), "|"), "unpacks to over 1.0 KiB")
}

func prices(rows iter.Seq2[feed.Row, error]) []string {
	return show(rows, func(row feed.Row) string { return row.Get("name") + "=" + row.Get("unit_price") })
}

func TestCSV(t *testing.T) {
	const plain = "name,unit_price\nThé,\"1,5\"\n\"5\"\" pot\nred\",\n"
	for name, body := range map[string]string{
		"plain":      plain,
		"Windows":    "\uFEFF" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"old Mac":    strings.ReplaceAll(plain, "\n", "\r"),
		"UTF-16":     utf16("Name\tUnit Price\r\nThé\t1,5\r\n\"5\"\" pot\nred\"\t\r\n"),
		"gzip":       gzipped(plain),
		"semicolons": "sep=;\nid;NAME;UnitPrice\n1; Thé ;1,5\n2; \"5\"\" pot\nred\" ;\n",
		"titles": "\"Prices, May\nname,,\n,,\n\nname,\"Unit\nprice\",\n,,\n" +
			"Thé,\"1,5\",\nname,\"Unit\nprice\"\n\"5\"\" pot\nred\",",
	} {
		assert.Equal(t, []string{"Thé=1,5", "5\" pot\nred="},
			prices(feed.CSV(streamed(body), "name", "unit price")), name)
	}

	table := feed.Table{Columns: []string{"name", "unit_price"},
		NoHeader: true, Separator: ':', Charset: "windows-1252"}
	assert.Equal(t, []string{`Thé 5"=2`}, prices(table.Rows(streamed("Th\xe9 5\":2"))))
	labelled := streamed("name\nTh\xe9")
	labelled.Header = http.Header{"Content-Type": {"text/csv; charset=latin1"}}
	assert.Equal(t, []string{"Thé="}, prices(feed.CSV(labelled, "name")))
	labelled = streamed("name\nTh\xe9")
	labelled.Header = http.Header{"Content-Type": {"text/csv; header; charset='latin1'"}}
	assert.Equal(t, []string{"Thé="}, prices(feed.CSV(labelled, "name")))

	rows := show(feed.CSV(streamed("Name,,Name\n\na,b,c\nName,,Name"), "name"), func(r feed.Row) string {
		return fmt.Sprint(r.Line, r.Map())
	})
	assert.Equal(t, []string{"3 map[#2:b Name:a Name#3:c]"}, rows)
}

func TestCSVFaults(t *testing.T) {
	for body, want := range map[string]string{
		"name,unit_price\na,1,5\nb,2":    `^! line 2: 3 cells under 2 columns.*\|b=2$`,
		"name,unit_price\n\"a,1\nb,2":    `^! line 2: a cell starts with a quote.*\|b=2$`,
		"name,unit_price\nTh\xe9,1\nb,2": `^! line 2: the text is not UTF-8.*\|b=2$`,
		"name\n\"a\nTh\xe9\"\nb":         `^! line 2: the text is not UTF-8.*\|b=$`,
		"name,unit_price\na,1\nEnd":      `^a=1\|! line 3: one cell under 2 columns`,
		"title,cost\na,1":                `no header has the columns name; the text starts with "title,cost"`,
		"":                               "no header",
		"<html>Log in":                   "HTML or XML",
	} {
		assert.Regexp(t, want, strings.Join(prices(feed.CSV(streamed(body), "name")), "|"))
	}
}

func TestEntries(t *testing.T) {
	at := time.Date(2024, 5, 6, 12, 0, 0, 0, time.UTC)
	want := feed.Entry{
		ID: "urn:1", Title: "Tea & cake", Link: "https://shop.test/posts/1", Author: "Ann", Published: at, Updated: at,
		Summary: "1 &lt; 2", Content: "<p>Hot</p>", Categories: []string{"tea"},
		Enclosures: []string{"https://shop.test/1.mp3"},
	}
	for name, body := range map[string]string{
		"RSS 2": `<rss><channel><title>Shop</title><item><media:title>no</media:title><title> Tea & cake</title>
			<atom:link href="/self"/><link> /posts/1 </link><guid isPermaLink="false">urn:1</guid>
			<dc:creator>Ann</dc:creator>
			<pubDate>Mon, 6 May 2024 08:00:00 EDT</pubDate><description>1 &amp;lt; 2</description>
			<category>tea</category>
			<content:encoded><![CDATA[<p>Hot</p>]]></content:encoded><enclosure url="/1.mp3"/></item></channel></rss>`,
		"RSS 1": `<rdf:RDF><channel><items><rdf:Seq/></items></channel>
			<item rdf:about="urn:1"><title>Tea &amp; cake</title>
			<link>/posts/1</link><author>Ann</author><dc:date>2024-05-06T14:00+02:00</dc:date><category>tea</category>
			<description><![CDATA[1 &lt; 2]]></description><content:encoded>&lt;p>Hot&lt;/p></content:encoded>
			<enclosure url="/1.mp3"/></item></rdf:RDF>`,
		"Atom": `<feed xml:base="/posts/"><entry><source><title>no</title></source><id>urn:1</id>
			<title type="html">&lt;b>Tea&lt;/b> &amp;amp; cake</title><link rel="edit" href="/edit"/><link href="1"/>
			<link rel="enclosure" href="../1.mp3"/>
			<author><name>Ann</name><uri>/ann</uri></author><category term="tea"/>
			<published>2024-05-06T12:00:00Z</published><summary>1 &lt; 2</summary>
			<content type="xhtml"><p>Hot</p></content></entry></feed>`,
	} {
		var got []feed.Entry
		for entry, err := range feed.Entries(streamed(body)) {
			require.NoError(t, err, name)
			entry.Source = spider.Selection{}
			entry.Published, entry.Updated = entry.Published.UTC(), entry.Updated.UTC()
			got = append(got, entry)
		}
		assert.Equal(t, []feed.Entry{want}, got, name)
	}
	assert.Contains(t, show(feed.Entries(streamed("<urlset/>")), nil)[0], "neither RSS nor Atom")
}

func TestRSSDates(t *testing.T) {
	for text, want := range map[string]string{
		"Mon, 06 May 2024 12:00:00 GMT": "2024-05-06 12:00:00", "6 May 24 14:00 +0200": "2024-05-06 12:00:00",
		"Monday,  6 June 2024 05:00:00 PDT": "2024-06-06 12:00:00",
		"Mon, 06 May 2024 14:00:00 MEST":    "2024-05-06 12:00:00", "Mo, 6 May 2024 14:00 MESZ": "2024-05-06 12:00:00",
		"Mon 06 May 24 06:00:00 CST": "2024-05-06 12:00:00", "6 May 2024 12:00 UT": "2024-05-06 12:00:00",
		"Mon, 06 May 2024 14:00:00 +0200 (CEST)": "2024-05-06 12:00:00", "May 6, 2024 12:00 PM": "2024-05-06 12:00:00",
		"Mon, 06 May 2024 14:00:00 GMT+0200": "2024-05-06 12:00:00", "6 May 2024": "2024-05-06 00:00:00",
		"Mon, 06 May 2024 14:00:00 +02:00": "2024-05-06 12:00:00", "Mon, 06 May 2024 12:00:00 Z": "2024-05-06 12:00:00",
	} {
		entries := feed.Entries(streamed("<rss><item><pubDate>" + text + "</pubDate></item></rss>"))
		got := show(entries, func(e feed.Entry) string { return e.Published.UTC().Format(time.DateTime) })
		assert.Equal(t, []string{want}, got, text)
	}
}

func TestAnUnreadableDateIsAnErrorBesideItsEntry(t *testing.T) {
	for _, date := range []string{"Mon, 06 May 2024 12:00:00 IST", "01/02/2024", "some day"} {
		var errs []error
		for entry, err := range feed.Entries(streamed("<rss><item><title>a</title><pubDate>" + date +
			"</pubDate></item><item><title>a</title></item></rss>")) {
			assert.Equal(t, "a", entry.Title)
			errs = append(errs, err)
		}
		require.Len(t, errs, 2)
		require.ErrorContains(t, errs[0], date)
		require.NoError(t, errs[1])
	}
}

func TestEntryText(t *testing.T) {
	for item, want := range map[string]string{
		"<description>first<br>second<img src=a.png>third</description>": `first<br/>second<img src="a.png"/>third`,
		"<description/><summary>1 &lt; 2</summary>":                      "1 &lt; 2",
		"<title><![CDATA[baker&#8217;s &notes; ?a&copy=1]]></title>":     "baker’s &notes; ?a&copy=1",
		"<title>first<br>second</title>":                                 "first second",
		"<author><![CDATA[Ann &amp; Bo]]></author>":                      "Ann & Bo",
		"<link>/log#v2</link>":                                           "https://shop.test/log#v2",
		`<enclosure url="magnet:?xt=1"/>`:                                "magnet:?xt=1",
		"<title>&shop;<![CDATA[ &shop;]]></title>":                       "Tea & Co &shop;",
	} {
		const doctype = `<!DOCTYPE rss [<!ENTITY t "Tea"><!ENTITY shop '&t; &amp; Co'>]>`
		got := show(feed.Entries(streamed(doctype+"<rss><item>"+item+"</item></rss>")), func(e feed.Entry) string {
			return e.Title + e.Summary + e.Author + e.Link + strings.Join(e.Enclosures, "")
		})
		assert.Equal(t, []string{want}, got, item)
	}
}

type News struct{}

func (News) Parse(_ context.Context, res *spider.Response, out *spider.Out[feed.Entry]) error {
	for entry, err := range feed.Entries(res) {
		if err != nil {
			return err
		}
		out.Item(entry)
	}
	return nil
}

func TestASpiderStreamsItsFeeds(t *testing.T) {
	got := spidertest.Run(t, feed.New("news", News{}).StartAt("shop.test/feed.xml"), spidertest.Handler(practice.New()))
	require.Len(t, got.Items, 20)
	newest := practice.Books()[999]
	assert.Equal(t, newest.Title, got.Items[0].Title)
	assert.Equal(t, "https://shop.test"+newest.Path(), got.Items[0].Request().URL)
	assert.True(t, newest.Added.Equal(got.Items[0].Request().Modified))
	assert.True(t, got.Requests[0].Stream && got.Requests[0].Revisit)
}
