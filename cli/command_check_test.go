package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCheck(t *testing.T) {
	t.Parallel()
	url, _ := servePages(t, map[string]string{"/": "<a href=gone>Old\x1b[2J</a><a href=good></a>", "/good": "<p>"})
	got := runCLI(t, Check(), "CRAWL_STATE="+t.TempDir(), "check", url)
	assert.Equal(t, exitLost, got.code)
	assert.JSONEq(t, `{"source":"URL/","target":"URL/gone","status":404,"problem":"broken: status 404 Not Found","text":"Old\u001b[2J"}`,
		strings.ReplaceAll(got.stdout, url, "URL"))
	assert.Contains(t, got.stderr, "\n"+url+"/\n  "+url+"/gone \"Old\\x1b[2J\"\n      broken: status 404 Not Found\n")
	assert.Contains(t, got.stderr, "3 targets, 1 row,")
	assert.Contains(t, got.stderr, "2 links on 2 pages: 1 broken.")

	report := filepath.Join(t.TempDir(), "broken.jsonl")
	for _, c := range []struct {
		path        string
		code, lines int
	}{{"/", exitLost, 1}, {"/gone", exitLost, 1}, {"/good", exitOK, 0}} {
		got := runCLI(t, Check(), "check", url+c.path, "-O", report)
		assert.Equal(t, c.code, got.code, got.stderr)
		data, err := os.ReadFile(report)
		require.NoError(t, err)
		assert.Equal(t, c.lines, strings.Count(string(data), "/gone"), c.path)
	}
	assert.Equal(t, exitUsage, runCLI(t, Check(), "check").code)
	assert.Equal(t, exitUsage, runCLI(t, Check(), "check", url, "--state", t.TempDir()).code)
}
