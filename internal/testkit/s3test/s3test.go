// Package s3test is an S3 server on loopback for tests, with one bucket and one static key.
package s3test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
	"github.com/stretchr/testify/require"
)

// The bucket, and the only access key that the server takes. It does not check signatures.
const (
	Bucket = "shop"
	KeyID  = "TESTKEY"
)

// A Server keeps its objects in memory.
type Server struct {
	URL     string
	t       testing.TB
	backend *s3mem.Backend
}

// Start starts a server for the length of a test, behind any middleware.
func Start(t testing.TB, middleware ...func(next http.Handler) http.Handler) *Server {
	backend := s3mem.New()
	require.NoError(t, backend.CreateBucket(Bucket))
	handler := gofakes3.New(backend).Server()
	for _, wrap := range middleware {
		handler = wrap(handler)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.Header.Get("Authorization"), "Credential="+KeyID+"/") {
			http.Error(w, "<Error><Code>InvalidAccessKeyId</Code><Message>Unknown key.</Message></Error>", http.StatusForbidden)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return &Server{server.URL, t, backend}
}

// Environ returns the variables that lead a client here, as NAME=VALUE.
func (s *Server) Environ() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + s.URL, "AWS_ENDPOINT_URL_S3=" + s.URL, "AWS_REGION=us-east-1",
		"AWS_ACCESS_KEY_ID=" + KeyID, "AWS_SECRET_ACCESS_KEY=test-secret", "AWS_SESSION_TOKEN=",
	}
}

// Getenv looks a variable up in [Server.Environ].
func (s *Server) Getenv(name string) string {
	for _, pair := range s.Environ() {
		if value, found := strings.CutPrefix(pair, name+"="); found {
			return value
		}
	}
	return ""
}

// Put stores an object as another program would.
func (s *Server) Put(key, content string) {
	meta := map[string]string{"Last-Modified": "Mon, 04 Jan 2027 12:00:00 GMT"}
	_, _ = s.backend.DeleteObject(Bucket, key) // or it would keep the old one's metadata
	_, err := s.backend.PutObject(Bucket, key, meta, strings.NewReader(content), int64(len(content)), nil)
	require.NoError(s.t, err)
}

// Objects returns the content of each object, by its key.
func (s *Server) Objects() map[string]string {
	list, err := s.backend.ListBucket(Bucket, nil, gofakes3.ListBucketPage{})
	require.NoError(s.t, err)
	all := map[string]string{}
	for _, entry := range list.Contents {
		object, err := s.backend.GetObject(Bucket, entry.Key, nil)
		require.NoError(s.t, err)
		content, err := io.ReadAll(object.Contents)
		require.NoError(s.t, err)
		all[entry.Key] = string(content)
	}
	return all
}
