package refs

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHTML(t *testing.T) {
	t.Parallel()
	for source, want := range map[string][]Ref{
		`<A HREF=" a?x=1&amp;y&copy=2 " href=b> One
			<b>two</b></a> three`: {{Link, "a?x=1&y&copy=2", "One two"}},
		`<a href=a><img src=i alt=Logo><a href=b>B`:                                 {{Link, "a", "Logo"}, {Asset, "i", "Logo"}, {Link, "b", "B"}},
		`<img srcset="a,1.png 1x,b.png, c.png 9w" data-src=d>`:                      {{Asset, "a,1.png", ""}, {Asset, "b.png", ""}, {Asset, "c.png", ""}, {Lazy, "d", ""}},
		`<!-- <a href=a> --><script>"<a href=b>"</script><noscript><img src=c>`:     {{Asset, "c", ""}},
		`<link rel=preconnect href=a><link rel="Alternate StyleSheet" href=b>`:      {{Style, "b", ""}},
		`<link rel=icon href=a><link rel=next href=b>`:                              {{Asset, "a", ""}, {Link, "b", ""}},
		`<video src=a poster=b><source src=c>`:                                      {{Link, "a", ""}, {Asset, "b", ""}, {Link, "c", ""}},
		`<p style="background:url(&quot;a&quot;)"><style>@import "b"</style>url(c)`: {{Asset, "a", ""}, {Style, "b", ""}},
		`<svg><title/><use href="#a"/><use xlink:href="b#c"/></svg><img src="">`:    {{Asset, "b#c", ""}},
	} {
		assert.Equal(t, want, HTML("https://a.test/", source, "utf-8").Refs, source)
	}
}

func TestLinksResolveAsInABrowser(t *testing.T) {
	t.Parallel()
	doc := HTML("https://a.test/x/", `<a id=a name=b></a><p name=c><base href=/sub/><base href=/not/>`, "windows-1252")
	assert.Equal(t, []string{"a", "b"}, doc.Anchors)
	url, err := doc.Resolve("café?q=é#x")
	require.NoError(t, err)
	assert.Equal(t, "https://a.test/sub/caf%C3%A9?q=%E9", url)
}

func TestCSS(t *testing.T) {
	t.Parallel()
	const sheet = `@charset "utf-8"; @import url(a.css) print; @IMPORT 'b.css'; @namespace svg url(http://n.test/);
		/* url(no) */ p::after { content: "url(no)"; fill: url(#id); background: URL( "c\ d.png" ), url(\65 .png) }
		@font-face { src: url(f.woff2?#iefix) format("woff2") }
		@media print { p { background: image-set("g.png" 1x, url(h.png) type("image/png")); content: "no" } }`
	assert.Equal(t, []Ref{
		{Style, "a.css", ""}, {Style, "b.css", ""}, {Asset, "c d.png", ""}, {Asset, "e.png", ""},
		{Asset, "f.woff2?#iefix", ""}, {Asset, "g.png", ""}, {Asset, "h.png", ""},
	}, CSS("https://a.test/", sheet).Refs)
}

func FuzzAnyTextCanBeRead(f *testing.F) {
	f.Add(`<a href=a><img srcset=",a 1x,," style='b:url("\41'><style>@import url(`)
	f.Fuzz(func(t *testing.T, source string) {
		for _, doc := range []*Document{HTML("https://a.test/", source, "utf-8"), CSS("https://a.test/", source)} {
			for _, ref := range doc.Refs {
				assert.NotEmpty(t, ref.Href)
				assert.LessOrEqual(t, len(ref.Text), maxText)
			}
		}
	})
}
