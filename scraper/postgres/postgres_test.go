package postgres_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/scraper/postgres"
)

// What the sink does with a server is tested in internal/table, together with SQLite.

func TestNewKeepsThePasswordToItself(t *testing.T) {
	for _, url := range []string{
		"postgres://me:secret@127.0.0.1/shop",
		"postgresql://me:sec%2Fret@127.0.0.1:5432/shop",
		"postgres://me@127.0.0.1/shop?password=secret",
	} {
		sink, err := postgres.New(url, postgres.Options{})
		require.NoError(t, err)
		assert.Equal(t, "postgres://127.0.0.1:5432/shop", sink.Name())
	}
	for _, url := range []string{
		"postgres://me:12/secret@127.0.0.1/shop",
		"postgres://me:a@secret@127.0.0.1/shop",
		"postgres://me:secret#1@127.0.0.1/shop",
		"postgres://me:secret%zz@127.0.0.1/shop",
		"postgres://me:secret@127.0.0.1:port/shop",
		"postgres://me@127.0.0.1/shop?password=secret&sslmode=maybe",
	} {
		_, err := postgres.New(url, postgres.Options{})
		require.ErrorContains(t, err, "percent-encode", url)
		assert.NotContains(t, err.Error(), "secret")
	}
}
