package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/middleware/warc"
)

func TestAssetsAreArchivedOnce(t *testing.T) {
	t.Parallel()
	cdn, _ := servePages(t, map[string]string{"/lib.js": "go()"})
	const head = `<link rel=stylesheet href=css/a.css><img src=logo.png><img src=gone.png><video src=film.mp4></video>`
	url, _ := servePages(t, map[string]string{
		"/": head + "<a href=two></a>", "/two": head + "<script src=" + cdn + "/lib.js></script>",
		"/css/a.css": `@import "b.css";`, "/css/b.css": `@import "a.css"; @font-face { src: url(f.woff2) }`,
		"/css/f.woff2": "font", "/logo.png": "image",
	})
	path := filepath.Join(t.TempDir(), "site.warc")
	got := runCLI(t, WARC(warc.New), "site", url, "--ignore-robots", "--warc", path, "--assets", "--allow-private")
	require.Equal(t, exitOK, got.code, got.stderr)
	assert.Len(t, got.items(t), 2)
	archive, err := os.ReadFile(path)
	require.NoError(t, err)
	var asked []string
	for _, match := range regexp.MustCompile(`GET (\S+) HTTP`).FindAllSubmatch(archive, -1) {
		asked = append(asked, string(match[1]))
	}
	assert.ElementsMatch(t, []string{"/", "/two", "/css/a.css", "/css/b.css", "/css/f.woff2", "/logo.png", "/gone.png", "/lib.js"}, asked)

	got = runCLI(t, WARC(warc.New), "site", url, "--ignore-robots", "--warc", path, "--assets")
	assert.Equal(t, exitLost, got.code, "the address guard keeps the script out")
	assert.Contains(t, got.stderr, "the archive lacks 1 asset")
	assert.Equal(t, exitUsage, runCLI(t, nil, "site", url, "--assets").code)
}
