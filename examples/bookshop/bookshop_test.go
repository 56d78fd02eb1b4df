package bookshop_test

import (
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/examples/bookshop"
	"github.com/trawl/trawl/internal/practice"
)

func TestEveryBookIsReadOnce(t *testing.T) {
	shop := httptest.NewServer(practice.New())
	defer shop.Close()
	eng, err := engine.New(bookshop.New(shop.URL), engine.Config{AllowStartHosts: true})
	require.NoError(t, err)

	got := map[string]bookshop.Book{}
	for book, err := range eng.Items(t.Context()) {
		require.NoError(t, err)
		require.Zero(t, got[book.SKU], "read twice")
		got[book.SKU] = book
	}

	assert.Len(t, got, 1000)
	for _, b := range practice.Books() {
		require.Equal(t, bookshop.Book{
			Title: b.Title, Category: string(b.Category), Price: b.Price, Stock: b.Stock, Rating: b.Rating, SKU: b.SKU,
			Description: b.Description, Cover: shop.URL + b.Cover(), URL: shop.URL + b.Path(),
		}, got[b.SKU])
	}
}
