package article_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/internal/testkit/versus"
	"github.com/trawl/trawl/spider/article"
)

var (
	menu   = `<div>` + versus.Repeat(40, `<div><a href="/topic/{n}">Elsewhere on this site, part {n}</a></div>`) + `</div>`
	manual = `<h1>Requests</h1>` + versus.Repeat(3, `<p>Step {n} sends a request to the server, which answers it in time.</p>`)
)

// Each page is tried as it is, and amid the menus and the footer of a larger site.
func TestAPageKeepsItsOwnContent(t *testing.T) {
	sections := func(open, end string) (markup string) {
		for _, id := range []string{"intro", "request-headers", "pagination", "comments", "related", "footer", "sidebar"} {
			markup += open + ` id="` + id + `"><h2>On ` + id + `</h2><p>How the ` + id + ` part works is told here.</p>` + end
		}
		return markup
	}
	inSections := []string{"## On request-headers", "## On pagination", "comments part", "related part", "footer part", "sidebar part"}
	for name, c := range map[string]struct {
		markup string
		want   []string
	}{
		"sections":               {`<main>` + manual + sections("<section", "</section>") + `</main>`, inSections},
		"sections in divs":       {`<div>` + manual + sections("<div class=section", "</div>") + `</div>`, inSections},
		"sections in plain divs": {`<div class=text>` + manual + sections("<div", "</div>") + `</div>`, inSections},
		"sections with classes": {
			`<main>` + manual + strings.ReplaceAll(sections("<section", "</section>"), " id=", " class=") + `</main>`, inSections,
		},
		"a note at the end": {`<main>` + manual + `<div class=sidebar>Mind the limit.</div></main>`, []string{"Mind the limit."}},
		"one paragraph": {
			menu + `<div><b>Ferry</b><br>The ferry left an hour late today, because of fog in the harbour.</div>` + menu,
			[]string{"because of fog"},
		},
		"a comment in code": {
			`<div>` + manual + `<pre>get() <span class="comment">// or post</span></pre></div>`, []string{"get() // or post"},
		},
		"note boxes": {
			`<div>` + manual + `<div class=sidebar><p class=sidebar-title>Note</p><p>Mind the limit.</p></div><p>Then wait.</p>` +
				`<aside class=sidebar><p>Retries are free.</p></aside>` + prose + `</div>`,
			[]string{"Note", "Mind the limit.", "Then wait.", "Retries are free."},
		},
		"a short article": {
			menu + `<div><h2>Ferry late</h2><p>The ferry left an hour late today.</p><p>Fog was the cause.</p></div>` + menu,
			[]string{"Ferry late", "left an hour late", "Fog was the cause."},
		},
		"images": {
			`<article>` + manual + `<img alt=Pier src="data:image/svg+xml,%3Csvg%3E" data-src=/p.png>` + prose +
				`<figure><img src=/q.png><figcaption>The quay</figcaption></figure></article>`,
			[]string{"![Pier](https://news.test/p.png)", "![](https://news.test/q.png)"},
		},
		"streamed": {
			`<main><!--$?--><template id="B:0"></template><p>Loading</p><!--/$--></main>` +
				`<div hidden id="S:0">` + manual + `<template id="P:1"></template></div><div hidden id="S:1"><p>The end.</p></div>`,
			[]string{"# Requests", "Step 2 sends", "The end."},
		},
		"streamed with no slot": {
			`<main>Loading</main><div hidden id="S:0"><article>` + manual + `</article></div>`, []string{"# Requests", "Step 2"},
		},
		"a forum": {
			`<div id=thread><h1>Which anchor?</h1>` + versus.Repeat(4, `<div class=comment><a class=user href=/u>ann</a>`+
				`<div class=text>I have used number {n} in mud and sand for years, and it has never dragged.</div></div>`) +
				`<div class=comment><a class=user href=/u>bo</a><div class=text>Thanks!</div></div></div>`,
			[]string{"number 0 in mud", "number 3 in mud", "Thanks!"},
		},
		"a listing": {
			`<main><h1>Lamps</h1><div class=grid>` + versus.Repeat(12, `<div class=card><h3><a href=/{n}>Brass lamp {n}</a></h3>`+
				`<span class=price>${n}.50</span></div>`) + `</div></main>`,
			[]string{"Brass lamp 0", "$0.50", "Brass lamp 11", "$11.50"},
		},
		"a landing page": {
			`<main><section class=hero><h1>Moor with ease</h1><p>Berths in forty harbours.</p></section>` +
				`<section class=features><h2>Why us</h2><div><h3>Quick</h3><p>Book in a minute, from any boat.</p></div></section>` +
				`<section class=pricing><h2>Prices</h2><ul><li>A night for $9<li>A week for $50</ul></section></main>`,
			[]string{"# Moor with ease", "forty harbours", "## Why us", "in a minute", "## Prices", "A week for $50"},
		},
	} {
		site := `<header class=top><a href=/>Elsewhere</a></header><nav>` + menu + `</nav>` + c.markup + `<footer>`
		for part := range strings.FieldsSeq("a b c d e f g h i j k l m n o p q r s t u v w x y z") {
			site += `<div class=col-` + part + `><b>Elsewhere</b><ul><li><a href=/>Elsewhere</a></ul></div>`
		}
		for _, markup := range []string{c.markup, site} {
			got, err := article.Markdown(page(markup))
			require.NoError(t, err)
			for _, want := range c.want {
				assert.Contains(t, got, want, "%s, in %d bytes", name, len(markup))
			}
			assert.Empty(t, regexp.MustCompile("Elsewhere|Loading").FindAllString(got, 3), "%s, in %d bytes", name, len(markup))
		}
	}
}

func TestLongCommentsDoNotDisplaceAStory(t *testing.T) {
	comment := `<div class=reply><a href=/u>ann</a><div>2 days ago</div><div class=content>` +
		versus.Repeat(6, `I saw the boats rise {n} times last spring, and the harbour master said that it was usual. `) + `</div></div>`
	got, err := article.Markdown(page(`<meta property=og:type content=article><nav>` + menu + `</nav><div class=story><h1>Spring tide</h1>` +
		`<div class=content>` + prose + `</div></div>` + menu + `<div>` + strings.Repeat(comment, 20) + `</div>`))
	require.NoError(t, err)
	assert.Equal(t, 8, strings.Count(got, "The tide came in"))
}

func TestReadMain(t *testing.T) {
	res := page(`<title>Tides</title><nav class=a>Menu <p class=a>inner</p></nav><p>Prose</p><ul><li class=a>Last</ul>`)
	a, err := article.ReadMain(res, ".a")
	require.NoError(t, err)
	assert.Equal(t, "Menu\n\ninner\n\n- Last", a.Markdown)

	a, err = article.ReadMain(res, "#none")
	assert.ErrorIs(t, err, article.ErrNoMain)
	assert.Equal(t, "Tides", a.Title)
}
