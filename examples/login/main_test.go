package main

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/practice"
)

func crawl(t *testing.T, site http.Handler, password string) (offers []Offer, err error) {
	shop := httptest.NewServer(site)
	defer shop.Close()
	s, err := newSpider(Args{URL: shop.URL, Username: practice.Username, Password: password})
	require.NoError(t, err)
	eng, err := engine.New(s, engine.Config{AllowStartHosts: true})
	require.NoError(t, err)
	for offer, err := range eng.Items(t.Context()) {
		if err != nil {
			return offers, err
		}
		offers = append(offers, offer)
	}
	return offers, nil
}

func TestLogsInAgainWhenTheSessionEnds(t *testing.T) {
	site := practice.New()
	var logins, visits atomic.Int32
	offers, err := crawl(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			logins.Add(1)
		}
		if r.URL.Path == "/members" && visits.Add(1) == 2 { // the first is where the log-in leads
			r.Header.Del("Cookie")
		}
		site.ServeHTTP(w, r)
	}), practice.Password)
	require.NoError(t, err)
	assert.EqualValues(t, 2, logins.Load())
	require.Len(t, offers, 10)
	book := practice.Books()[99]
	assert.Equal(t, book.Title, offers[0].Title)
	assert.Contains(t, offers[0].URL, book.Path())
	assert.InDelta(t, book.Price-2, offers[0].Price.Float(), 0.001)
}

func TestAWrongPasswordStopsTheCrawl(t *testing.T) {
	_, err := crawl(t, practice.New(), "guessed")
	require.ErrorContains(t, err, "log in as reader: Wrong username or password.")
	assert.NotContains(t, err.Error(), "guessed")
}
