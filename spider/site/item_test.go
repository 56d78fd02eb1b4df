package site_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/spider/site"
)

func TestAnItemEncodesAsAMapDoes(t *testing.T) {
	t.Parallel()
	text := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune("a<\"\\\n\x7f"))))
	rapid.Check(t, func(t *rapid.T) {
		name, one := text.Draw(t, "name"), text.Draw(t, "text")
		for _, value := range []any{one, one + "\xff", []string{one}, json.Number("1.50"), json.Number(""), nil} {
			want, err := scraper.NewItem(map[string]any{name: value})
			require.NoError(t, err)
			got, err := scraper.NewItem(site.Item{{name, value}})
			require.NoError(t, err)
			require.Equal(t, string(want.JSON), string(got.JSON))
		}
	})
	_, err := scraper.NewItem(site.Item{{"n", json.Number("1.2.3")}})
	require.Error(t, err)
}
