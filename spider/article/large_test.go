package article_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/internal/testkit/testenv"
	"github.com/trawl/trawl/internal/testkit/versus"
	"github.com/trawl/trawl/spider/article"
)

// heavy makes a page large with few nodes, which keeps the test quick.
var heavy = ` class="` + strings.Repeat("x", 8000) + `"`

func TestALargePageIsWrittenWhole(t *testing.T) {
	testenv.Large(t)
	const n = 2500
	const header = "| Day | Tide |\n|---|---|\n"
	for name, c := range map[string]struct{ before, unit, head, line string }{
		"table": {"<table><tr><th>Day<th>Tide", "<tr><td>{n}<td>high", header, "| {n} | high |\n"},
		"row headers": {
			"<table><thead><tr><th>Day<th>Tide<tbody>", "<tr><th>{n}<td>high", header, "| {n} | high |\n",
		},
		"spans": {
			"<table><tr><th>Day<th>Tide", "<tr><td rowspan=2>{n}<td>high<tr><td>low",
			header, "| {n} | high |\n|  | low |\n",
		},
		"paragraphs": {"", "<p" + heavy + ">Day <a href=/{n}>{n}</a>", "", "Day [{n}](https://news.test/{n})\n\n"},
	} {
		const top = `<html lang=en><title>Tides</title><nav>Home</nav>`
		a, err := article.Read(page(top + c.before + versus.Repeat(n, c.unit)))
		require.NoError(t, err, name)
		want := strings.TrimSpace(c.head + versus.Repeat(n, c.line))
		assert.True(t, want == a.Markdown, "%s: %.200q", name, a.Markdown)
		assert.Equal(t, []string{"Tides", "en"}, []string{a.Title, a.Language})
	}
}

func TestALargeListKeepsItsNumbers(t *testing.T) {
	text, err := article.Markdown(page("<ol start=1001>" + strings.Repeat("<li>tide", 2500)))
	require.NoError(t, err)
	words := strings.Fields(text)
	require.Len(t, words, 5000)
	for i := range 2500 {
		require.Equal(t, fmt.Sprint(1001+i, "."), words[2*i])
	}
}

func TestLongTextIsCutBetweenCharacters(t *testing.T) {
	testenv.Large(t)
	long := strings.Repeat("潮", 2_000_000)
	text, err := article.Markdown(page("<p>" + long))
	require.NoError(t, err)
	assert.True(t, long == strings.ReplaceAll(text, "\n", ""))
}

func TestMarkdownStaysInStepWithThePage(t *testing.T) {
	ragged := "<table><tr>" + strings.Repeat("<td>wide", 2000) + strings.Repeat("<tr><td>short", 2000)
	text, err := article.Markdown(page(ragged))
	require.NoError(t, err)
	assert.Less(t, len(text), 2*len(ragged))
	assert.Equal(t, 2000, strings.Count(text, "short"))

	base := "<base href=/" + strings.Repeat("x", 100_000) + "/>"
	_, err = article.Markdown(page(base + strings.Repeat("<a href=a>b</a>", 400)))
	assert.ErrorContains(t, err, "over 32 MiB")
}
