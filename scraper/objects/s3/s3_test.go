package s3

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/internal/testkit/s3test"
	"github.com/trawl/trawl/scraper/objects"
)

func content(text string) *io.SectionReader {
	return io.NewSectionReader(strings.NewReader(text), 0, int64(len(text)))
}

func variables(pairs ...string) environment {
	all := map[string]string{}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		all[name] = value
	}
	return func(name string) string { return all[name] }
}

func TestObjectsComeBackAsTheyWerePut(t *testing.T) {
	t.Parallel()
	server, ctx := s3test.Start(t), t.Context()
	bucket, err := New(s3test.Bucket, server.Getenv)
	require.NoError(t, err)
	const key = "a b/é+%20?.csv"
	require.NoError(t, bucket.Check(ctx, key))
	assert.Empty(t, server.Objects())
	_, err = bucket.Stat(ctx, key)
	require.ErrorIs(t, err, fs.ErrNotExist)

	require.NoError(t, bucket.Put(ctx, key, content("one"), objects.PutOptions{Writer: "me", Over: &objects.Object{}}))
	var got bytes.Buffer
	object, err := bucket.Get(ctx, key, &got)
	require.NoError(t, err)
	assert.Equal(t, "one", got.String())
	assert.Equal(t, "me", object.Writer)
	require.ErrorIs(t, bucket.Put(ctx, key, content("two"), objects.PutOptions{Over: &objects.Object{}}), objects.ErrChanged)
	require.NoError(t, bucket.Put(ctx, key, content("two"), objects.PutOptions{Over: &object}))
	assert.Equal(t, map[string]string{key: "two"}, server.Objects())
}

func TestAServerWithoutConditionsTakesTheUploadToo(t *testing.T) {
	t.Parallel()
	server := s3test.Start(t, func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("If-None-Match") != "" {
				w.WriteHeader(http.StatusNotImplemented)
				return
			}
			next.ServeHTTP(w, r)
		})
	})
	bucket, err := New(s3test.Bucket, server.Getenv)
	require.NoError(t, err)
	require.NoError(t, bucket.Put(t.Context(), "a", content("one"), objects.PutOptions{Over: &objects.Object{}}))
	assert.Equal(t, map[string]string{"a": "one"}, server.Objects())
}

// This only chooses a provider, and asks none for its keys.
func TestMissingKeysNeverLeadToARole(t *testing.T) {
	t.Parallel()
	for want, env := range map[string]environment{
		"no credentials":  variables(),
		"no credentials;": variables("HOME="+t.TempDir(), "AWS_PROFILE=gone", "AWS_ROLE_ARN=x"),
		"set both":        variables("AWS_ACCESS_KEY_ID=x"),
	} {
		provider, err := env.provider()
		require.ErrorContains(t, err, want)
		assert.Nil(t, provider)
	}
}

func TestKeysFromAProfile(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "credentials")
	require.NoError(t, os.WriteFile(file,
		fmt.Appendf(nil, "[team]\r\naws_access_key_id = %s\r\naws_secret_access_key = x\r\n", s3test.KeyID), 0o600))
	bucket, err := New(s3test.Bucket,
		variables("AWS_ENDPOINT_URL="+s3test.Start(t).URL, "AWS_SHARED_CREDENTIALS_FILE="+file, "AWS_PROFILE=team"))
	require.NoError(t, err)
	require.NoError(t, bucket.Check(t.Context(), "a"))
}

func TestKeysFromTheMetadataServiceThatIsNamed(t *testing.T) {
	for _, pair := range os.Environ() { // The library reads these by itself, and they could lead elsewhere.
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/crawler") {
			fmt.Fprint(w, "crawler")
			return
		}
		fmt.Fprintf(w, `{"Code":"Success","AccessKeyId":%q,"SecretAccessKey":"x","Expiration":"2999-01-01T00:00:00Z"}`, s3test.KeyID)
	}))
	defer mock.Close()
	env := variables("AWS_ENDPOINT_URL="+s3test.Start(t).URL, "AWS_EC2_METADATA_SERVICE_ENDPOINT="+mock.URL)
	provider, err := env.provider()
	require.NoError(t, err)
	require.Equal(t, mock.URL, provider.(*credentials.IAM).Endpoint, "before any request")
	bucket, err := New(s3test.Bucket, env)
	require.NoError(t, err)
	require.NoError(t, bucket.Check(t.Context(), "a"))
}
