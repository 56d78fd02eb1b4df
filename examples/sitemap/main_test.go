package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/internal/practice"
	"github.com/trawl/trawl/spider/spidertest"
)

func TestReadsTheNewestBooks(t *testing.T) {
	books := practice.Books()
	since := books[950].Added.Truncate(24 * time.Hour)
	s, err := newSpider(Args{URL: "shop.test", Since: since})
	require.NoError(t, err)
	var want []Book
	for _, book := range books {
		if !book.Added.Before(since) {
			want = append(want, Book{book.Title, book.Added.Truncate(24 * time.Hour)})
		}
	}
	assert.ElementsMatch(t, want, spidertest.Run(t, s, spidertest.Handler(practice.New())).Items)
}
