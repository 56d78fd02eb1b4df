package spider_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/spider"
)

func TestTheFirstAlternativeWithMatchesGivesThem(t *testing.T) {
	res := &spider.Response{URL: "http://shop.test/", Body: []byte(`<html><title>T</title><b>1</b><i>2</i><i>a || b</i>`)}
	for selector, want := range map[string][]string{
		"i || b":                     {"2", "a || b"},
		"u || schema:Book.name || b": {"1"},
		"u || xpath://b || i":        {"1"},
		"u || s":                     {},
		"h1 || title":                {"T"},
		"i:contains('a || b')":       {"a || b"},
	} {
		assert.Equal(t, want, res.Texts(selector), selector)
	}
	assert.Equal(t, "T", res.Text("h1 || title"))
	_, err := spider.Compile("b || i[")
	require.ErrorContains(t, err, `invalid selector "i["`)
}
