package article_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/spider/article"
)

func TestTitleAuthorAndDate(t *testing.T) {
	for markup, want := range map[string][3]string{
		`<title>Spring tide | Harbour</title>`:                               {"Spring tide"},
		`<title>The spring tide - Harbour</title><h1>Harbour</h1>`:           {"The spring tide"},
		`<h1>Tide</h1><p>By Ann Lee and Bo Ek on March 3rd, 2024</p>`:        {"Tide", "Ann Lee and Bo Ek", "2024-03-03T00:00:00Z"},
		`<h1>Tide</h1><p>Photo by Ann Lee. Updated March 3, 2024</p>`:        {"Tide"},
		`<h1>Tide</h1><p>Posted 03/04/2024</p>`:                              {"Tide"},
		`<h1>Tide</h1><time datetime="2024-03-03T23:00-05:00">Sunday</time>`: {"Tide", "", "2024-03-03T23:00:00-05:00"},
		`<meta property=article:author content=https://social.test/a>`:       {},

		`<script type=application/ld+json>{"@graph": [{"@type": "Person", "@id": "#a", "name": "Ann O&#39;Lee"},
			{"@type": "NewsArticle", "headline": "Tide", "datePublished": "2024-03-03", "dateModified": "2025-01-01",
			"author": [{"@id": "#a"}, {"name": "Bo"}]}]}</script>`: {"Tide", "Ann O'Lee, Bo", "2024-03-03T00:00:00Z"},
		`<script type=application/ld+json>{"@type": "Article", "author": "admin", "datePublished": "0001-01-01"}</script>`: {},
		`<div itemscope itemtype=https://schema.org/BlogPosting><meta itemprop=datePublished content=2024-03-03>
			<p itemprop=author><b itemprop=name>Ann</b>, editor</div>`: {"", "Ann", "2024-03-03T00:00:00Z"},
	} {
		a, err := article.Read(page(markup + prose))
		require.NoError(t, err)
		got := [3]string{a.Title, a.Byline}
		if !a.Published.IsZero() {
			got[2] = a.Published.Format(time.RFC3339)
		}
		assert.Equal(t, want, got, markup)
	}
}
