package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/trawl/trawl/internal/practice"
)

func TestTitles(t *testing.T) {
	shop := httptest.NewServer(practice.New())
	defer shop.Close()
	call := func(url string, allow ...string) *httptest.ResponseRecorder {
		w := httptest.NewRecorder()
		titles(allow)(w, httptest.NewRequest(http.MethodGet, "/titles?url="+url, nil))
		return w
	}

	assert.Equal(t, 100, strings.Count(call(shop.URL, shop.Listener.Addr().String()).Body.String(), `"title":`))
	assert.Contains(t, call(shop.URL).Body.String(), "not public")
	assert.Equal(t, http.StatusBadRequest, call("").Code)
}
