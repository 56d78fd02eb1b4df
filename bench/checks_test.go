package main

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestItemsAreChecked(t *testing.T) {
	const a, b = `{"url":"a","title":"One two"}`, `{"url":"b","h1":"Three"}`
	want, err := readItems(strings.NewReader(a + b))
	require.NoError(t, err)
	for _, tc := range []struct{ name, output, problem string }{
		{"another order and spacing", b + `{"url":"a","title":" One\n\ttwo"}`, ""},
		{"missing", a, "b is missing"},
		{"extra", a + b + `{"url":"c"}`, "c is extra"},
		{"other text", a + `{"url":"b","h1":"three"}`, "H1:three Price: Menu: Text:} should be"},
		{"repeated", a + b + a, "two items for a"},
		{"cut short", a + b[:9], "item 2"},
		{"empty", "", "no items"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got, err := readItems(strings.NewReader(tc.output))
			if err == nil {
				err = got.match(want)
			}
			if tc.problem == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, tc.problem)
			}
		})
	}
}

func TestLimitsAreChecked(t *testing.T) {
	open := &gauge{byHost: make([]int, 2)}
	for _, host := range []int{0, 0, 0, 1} {
		open.add(host, 1)
	}
	open.add(0, -1)
	assert.NoError(t, open.within(3, 4))
	assert.Error(t, open.within(2, 4))
	assert.Error(t, open.within(3, 3))
}

func TestFloor(t *testing.T) {
	six := host{pages: 6, fanOut: 5, delay: time.Second}
	assert.Equal(t, 5*time.Second, web{hosts: []host{six, six}, perHost: 2, inAll: 4}.floor(), "bound by a host")
	assert.Equal(t, 7*time.Second, web{hosts: []host{six, six}, perHost: 2, inAll: 2}.floor(), "bound in all")
}

func TestPageSize(t *testing.T) {
	h := host{pages: 100_000, fanOut: 4}
	for _, n := range []int{0, 24_000, 99_999} {
		assert.Len(t, h.page(n), 600)
	}
}
