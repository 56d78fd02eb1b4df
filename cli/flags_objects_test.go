package cli

import (
	"bytes"
	"image"
	"image/png"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/internal/testkit/s3test"
	"github.com/trawl/trawl/middleware/warc"
	"github.com/trawl/trawl/scraper/objects/s3"
)

// toBucket runs a command line whose whole environment is the server's, after any variables that words begins with.
func toBucket(t *testing.T, server *s3test.Server, words string) result {
	t.Helper()
	own, rest, _ := strings.Cut(words, "site ")
	args := slices.Concat(strings.Fields(own), server.Environ(), []string{"site"}, strings.Fields(rest))
	return runCLI(t, Options(S3(s3.New), WARC(warc.New)), args...)
}

func TestFeedsInABucket(t *testing.T) {
	t.Parallel()
	url, _ := servePages(t, map[string]string{"/": "<li>a<li>b<li>c", "/one": "<li>z", "/none": "<p>"})
	server := s3test.Start(t)
	crawl := func(page, flags string, code int, want map[string]string) {
		t.Helper()
		got := toBucket(t, server, "site "+url+page+" --each li --columns text "+flags)
		require.Equal(t, code, got.code, got.stderr)
		objects := server.Objects()
		maps.DeleteFunc(objects, func(key, _ string) bool { return !strings.Contains(flags, "/"+key[:2]) })
		assert.Equal(t, want, objects)
	}
	crawl("/", "-o s3://shop/a/x.csv", exitOK, map[string]string{"a/x.csv": "text\na\nb\nc\n"})
	crawl("/one", "-o s3://shop/a/x.csv", exitOK, map[string]string{"a/x.csv": "text\na\nb\nc\nz\n"})
	crawl("/one", "-O s3://shop/a/x.csv", exitOK, map[string]string{"a/x.csv": "text\nz\n"})
	crawl("/", "-O s3://shop/a/x.csv --min-items 9", exitLost, map[string]string{"a/x.csv": "text\nz\n"})
	crawl("/none", "-O s3://shop/a/x.csv", exitLost, map[string]string{"a/x.csv": "text\nz\n"})

	batches := map[string]string{"b/x-00001.csv": "text\na\nb\n", "b/x-00002.csv": "text\nc\n"}
	crawl("/", "-o s3://shop/b/x.csv --batch-items 2", exitOK, batches)
	batches["b/x-00003.csv"] = "text\nz\n"
	crawl("/one", "-o s3://shop/b/x.csv --batch-items 2", exitOK, batches)
	crawl("/one", "-O s3://shop/b/x.csv --batch-items 2", exitOK, map[string]string{"b/x-00001.csv": "text\nz\n"})

	const typed = "-o s3://shop/c/{spider}/{type}.txt:csv"
	crawl("/one", typed, exitOK, map[string]string{"c/site/Item.txt": "text\nz\n"})
	crawl("/one", typed, exitOK, map[string]string{"c/site/Item.txt": "text\nz\nz\n"})
}

func TestAWrongBucketOrKeyIsRefusedBeforeTheCrawl(t *testing.T) {
	t.Parallel()
	url, requests := servePages(t, map[string]string{"/": "<title>Home</title>"})
	server := s3test.Start(t)
	server.Put("torn.json", "[{")
	for _, c := range [][3]string{
		{"", "-o s3://gone/a.csv", "there is no bucket gone"},
		{"", "--warc s3://gone/a.warc", "there is no bucket gone"},
		{"", "--field i=a --download i --download-dir s3://gone/files", "there is no bucket gone"},
		{"AWS_ACCESS_KEY_ID=other", "-O s3://shop/a.csv", "InvalidAccessKeyId"},
		{"AWS_ACCESS_KEY_ID= AWS_SECRET_ACCESS_KEY=", "-o s3://shop/a.csv", "no credentials"},
		{"AWS_ENDPOINT_URL_S3=" + server.URL + "/shop", "-o s3://shop/a.csv", "with no path"},
		{"", "-o s3://shop", "name an object"},
		{"", "-o s3://shop/a/", "name an object"},
		{"", "-o s3://shop/../a.csv", "name an object"},
		{"", "-o s3://shop/a.doc", "unknown format"},
		{"", "-O s3://shop/{spider}.csv -O S3://shop/site.csv", "are the same file"},
		{"", "-O s3://shop/a.warc:jsonl --warc s3://shop/a.warc", "are the same file"},
		{"", "--markdown -O s3://shop/{path}.md", "a file for each page cannot go to a bucket"},
		{"", "--cache s3://shop/cache", "--cache cannot write to s3://"},
		{"", "--stats s3://shop/{time}/stats.json", "--stats cannot write to s3://"},
		{"", "--warc gs://me:hunter2@shop/{time}/a.warc", "--warc cannot write to gs://"},
		{"", "-o s3://x/a.csv", "shorter than 3"},
		{"", "-o s3://me:hunter2@shop/a.csv", "only a bucket and a key"},
		{"", "-o s3://shop/torn.json", "cannot add to torn.json"},
		{"", "-O s3://shop/a.csv --state redis://127.0.0.1:0", "each worker writes an object of its own"},
	} {
		got := toBucket(t, server, c[0]+" site "+url+" "+c[1])
		assert.Equal(t, exitUsage, got.code, got.stderr)
		assert.Contains(t, got.stderr, c[2])
		assert.NotContains(t, got.stderr, "hunter2")
	}
	assert.Zero(t, requests.Load())
	assert.Equal(t, map[string]string{"torn.json": "[{"}, server.Objects())
}

func TestAnotherWritersObjectIsNotOverwritten(t *testing.T) {
	t.Parallel()
	server := s3test.Start(t)
	server.Put("a.jsonl", "{\"old\":1}\n")
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		server.Put("a.jsonl", "{\"theirs\":1}\n")
		w.Write([]byte("<title>Ours</title>"))
	}))
	defer site.Close()
	got := toBucket(t, server, "site "+site.URL+" -o s3://shop/a.jsonl --columns title")
	assert.Equal(t, exitFailed, got.code)
	assert.Equal(t, map[string]string{"a.jsonl": "{\"theirs\":1}\n"}, server.Objects())
	kept := regexp.MustCompile(`it is kept as (.*trawl-upload-.*a\.jsonl)`).FindStringSubmatch(got.stderr)
	require.NotNil(t, kept, got.stderr)
	defer os.RemoveAll(filepath.Dir(kept[1]))
	data, err := os.ReadFile(kept[1])
	require.NoError(t, err)
	assert.Equal(t, "{\"old\":1}\n{\"title\":\"Ours\"}\n", string(data))
}

func TestAFeedForEachTypeDoesNotReplaceAnotherFeedsObject(t *testing.T) {
	t.Parallel()
	url, _ := servePages(t, map[string]string{"/": "<title>Home</title>"})
	server := s3test.Start(t)
	got := toBucket(t, server, "site "+url+" -O s3://shop/{type}.csv -O s3://shop/Item.csv")
	assert.NotEqual(t, exitOK, got.code)
	assert.Contains(t, got.stderr, "are the same file")
	assert.Empty(t, server.Objects())
}

func TestDownloadsAndArchivesInABucket(t *testing.T) {
	t.Parallel()
	var picture bytes.Buffer
	require.NoError(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 40, 40))))
	url, requests := servePages(t, map[string]string{"/": `<img src="a.png">`, "/a.png": picture.String()})
	server := s3test.Start(t)
	for run, asked := range []int64{2, 3} { // The second has the file already.
		got := toBucket(t, server, "site "+url+" --ignore-robots --field i=img::attr(src) --download i --thumbnail 8 "+
			"--download-dir s3://shop/files/ --warc s3://shop/all.warc")
		require.Equal(t, exitOK, got.code, got.stderr)
		assert.Equal(t, asked, requests.Load())
		file, objects := got.items(t)[0]["i_files"].([]any)[0].(map[string]any), server.Objects()
		assert.Equal(t, picture.String(), objects["files/"+file["path"].(string)])
		assert.Contains(t, objects, "files/"+file["thumbnails"].([]any)[0].(string))
		assert.Equal(t, 2+run, strings.Count(objects["all.warc"], "WARC-Type: response"))
	}
}
