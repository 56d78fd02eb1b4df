package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/internal/practice"
	"github.com/trawl/trawl/spider/spidertest"
)

func TestReadsOneCategory(t *testing.T) {
	s, err := newSpider(Args{URL: "shop.test", Category: "poetry"})
	require.NoError(t, err)
	var want []Book
	for _, book := range practice.Books() {
		if book.Category == "Poetry" {
			want = append(want, Book{book.Title, book.SKU})
		}
	}
	require.Greater(t, len(want), 20, "more than one page")
	assert.ElementsMatch(t, want, spidertest.Run(t, s, spidertest.Handler(practice.New())).Items)
}
