package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/spider/spidertest"
)

func TestTutorial(t *testing.T) {
	s, err := newSpider(spidertest.Args[Args](t, "url=https://shop.test/", "below=15"))
	require.NoError(t, err)
	got := spidertest.Run(t, s, spidertest.Pages(map[string]string{
		"/":        `<div class=book><h2><a href=/dear>.</a></h2></div><a class=next href=?page=2>.</a>`,
		"/?page=2": `<div class=book><h2><a href=/cheap>.</a><a href=/gone>.</a></h2></div>`,
		"/dear":    `<h1>Dear</h1><p class=price>£15.00`,
		"/cheap":   `<h1>Cheap</h1><p class=price>£14.99<p class=stock><span class=count>3</span> in stock`,
	}))
	assert.ElementsMatch(t, []Book{
		{Title: "Cheap", Price: 14.99, Stock: 3, URL: "https://shop.test/cheap", Page: 2},
		{URL: "https://shop.test/gone", Page: 2},
	}, got.Items)
}
