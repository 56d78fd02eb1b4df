package extract_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/spider/extract"
)

func readAs(t *testing.T, typ extract.Type, markup, locale string) (any, error) {
	t.Helper()
	reader, err := extract.NewReader(typ, extract.Locale(locale))
	require.NoError(t, err)
	match, _ := page(markup).CSS("b").First()
	return reader.Read(match)
}

func TestReader(t *testing.T) {
	for typ, c := range map[extract.Type]struct {
		markup string
		want   any
	}{
		extract.AsText:     {"<b> a  b</b>", "a b"},
		extract.AsNumber:   {"<b>1.234 Stück</b>", json.Number("1234")},
		extract.AsPrice:    {"<b>12,50 €</b>", extract.Price{Amount: "12.50", Currency: "EUR"}},
		extract.AsDate:     {"<b>01.02.2024</b>", time.Date(2024, 2, 1, 0, 0, 0, 0, time.UTC)},
		extract.AsURL:      {"<b><a href=//other.test/a>a</a></b>", "https://other.test/a"},
		extract.AsBool:     {"<b>no</b>", false},
		extract.AsHTML:     {"<b><i>a</i></b>", "<b><i>a</i></b>"},
		extract.AsMarkdown: {"<b><i>a</i></b>", "***a***"},
	} {
		got, err := readAs(t, typ, c.markup, "de")
		require.NoError(t, err, typ)
		assert.Equal(t, c.want, got, typ)

		got, err = readAs(t, typ, "<p>no match", "de")
		require.NoError(t, err, typ)
		assert.Nil(t, got, typ)
	}
}

func TestReaderErrorsNameTheTextAndNoTag(t *testing.T) {
	_, err := readAs(t, extract.AsNumber, "<b>1,234</b>", "")
	require.ErrorIs(t, err, extract.ErrAmbiguous)
	require.EqualError(t, err,
		`"1,234": ambiguous: ',' may group thousands or start decimals; give a locale, such as en or de`)
	_, err = readAs(t, extract.AsPrice, "<b>Call us</b>", "")
	require.EqualError(t, err, `"Call us": there is no number in it`)

	_, err = extract.NewReader("colour")
	require.ErrorContains(t, err, "choose one of [text number")
	_, err = extract.NewReader(extract.AsText, extract.Locale("nowhere at all"))
	require.ErrorContains(t, err, "unknown locale")
}
