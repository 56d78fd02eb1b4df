package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/internal/practice"
	"github.com/trawl/trawl/spider/spidertest"
)

func TestReadsEveryBookInOrder(t *testing.T) {
	s, err := newSpider(Args{URL: "shop.test"})
	require.NoError(t, err)
	var want []Book
	for _, book := range practice.Books() {
		want = append(want, Book{book.ID, book.Title, book.Price})
	}
	assert.Equal(t, want, spidertest.Run(t, s, spidertest.Handler(practice.New())).Items)
}
