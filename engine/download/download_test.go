package download_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine/download"
	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/spider"
)

func TestFetch(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.RequestURI)
	}))
	defer server.Close()
	d, err := download.New(download.Config{AllowPrivate: true})
	require.NoError(t, err)
	defer d.Close()
	fetch := middleware.Chain(middleware.Fetch(d.Fetch), middleware.Buffer(0, nil), middleware.Decompress)
	for _, target := range []string{"/", "//x|y?a", "/b?"} {
		res, err := fetch(t.Context(), &spider.Request{URL: server.URL + target})
		require.NoError(t, err)
		require.Equal(t, target, string(res.Body))
	}
}
