package pages

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/trawl/trawl/scraper"
)

func TestNames(t *testing.T) {
	t.Parallel()
	for target, want := range map[string]string{
		"/":                           "index.md",
		"/docs/":                      "docs/index.md",
		"/docs/Intro.HTML":            "docs/Intro.md",
		"/v1.2/a.pdf":                 "v1.2/a.pdf.md",
		"/index.php?id=7":             "index-id_7.md",
		"/caf%C3%A9/a%20b":            "café/a_b.md",
		"/..%2F..%2Fetc/%2e%2e%5cx":   "_.._.._etc/_.._x.md",
		"/.git/-rf":                   "_.git/_-rf.md",
		"//con/nul.txt":               "_/_con/_nul.txt.md",
		"/a.md/b":                     "a.md_/b.md",
		"/" + strings.Repeat("é", 99): strings.Repeat("é", 50) + ".md",
		strings.Repeat("/a", 10):      "a/a/a/a/a/a/a/a_a_a.md",
	} {
		assert.Equal(t, want, fileName("{path}.md", "https://a.test"+target))
	}
	assert.Equal(t, "a.test_81/x.md", fileName("{host}/{path}.md", "https://a.test:81/x"))
}

func FuzzANameStaysInTheFolder(f *testing.F) {
	f.Add("../%2e%2e/%00/C:%5c?/../{host}")
	f.Fuzz(func(t *testing.T, target string) {
		name := fileName("{path}.md", "https://a.test/"+target)
		assert.True(t, filepath.IsLocal(name) && fs.ValidPath(name) && len(name) < 900, name)
	})
}

// write runs a crawl of these items, and returns the files that the folder then has.
func write(t *testing.T, dir string, job scraper.Job, lines ...string) (*Sink, map[string]string, error) {
	sink, err := New(filepath.Join(dir, "{path}.md"))
	require.NoError(t, err)
	require.NoError(t, sink.Open(t.Context(), job))
	var items []scraper.Item
	for i, line := range lines {
		items = append(items, scraper.Item{ID: scraper.ItemID{Ordinal: uint64(i)}, JSON: []byte(line)})
	}
	err = sink.Write(t.Context(), items)
	require.NoError(t, sink.Close(t.Context(), scraper.Finished))
	files := map[string]string{}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		content, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
		files[entry.Name()] = string(content)
	}
	return sink, files, err
}

func pageAt(target string) string {
	return fmt.Sprintf(`{"url":"https://a.test%s","markdown":"text"}`, target)
}

func TestFrontMatterHoldsAnyTitle(t *testing.T) {
	t.Parallel()
	title := "a: \"b\"\n---\n# \\ \x7f\u0085\u2028\ufeff😀"
	item, err := json.Marshal(map[string]any{"url": "https://a.test/", "title": title, "no": []int{1}, "markdown": "# Hi\n"})
	require.NoError(t, err)
	_, files, err := write(t, t.TempDir(), scraper.Job{}, string(item))
	require.NoError(t, err)
	parts := strings.SplitN(files["index.md"], "---\n", 3)
	var matter map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(parts[1]), &matter))
	assert.Equal(t, map[string]any{"url": "https://a.test/", "title": title, "no": []any{1}}, matter)
	assert.Equal(t, "\n# Hi\n", parts[2])
}

func TestAPageReplacesOnlyItsOwnFile(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "notes.md"), []byte("mine"), 0o600))
	sink, first, err := write(t, dir, scraper.Job{}, pageAt("/a"), pageAt("/a.html"), pageAt("/notes"))
	require.NoError(t, err)
	assert.Len(t, first, 4)
	assert.Equal(t, "mine", first["notes.md"])
	renamed, example := sink.Renamed()
	assert.EqualValues(t, 2, renamed)
	assert.FileExists(t, example)

	_, second, err := write(t, dir, scraper.Job{Repeats: true}, pageAt("/notes"), pageAt("/a.html"), pageAt("/a"))
	require.NoError(t, err)
	assert.Equal(t, first, second)

	_, third, err := write(t, dir, scraper.Job{Incremental: true}, `{"url":"https://a.test/a","change":"removed"}`, pageAt("/a.html"))
	require.NoError(t, err)
	delete(first, "a.md")
	assert.Equal(t, first, third)
}

func TestItemsThatCanHaveNoFileAreRejected(t *testing.T) {
	t.Parallel()
	_, files, err := write(t, t.TempDir(), scraper.Job{}, pageAt("/a"), `{"url":"https://a.test/a","input":"a.test/a","markdown":"text"}`,
		`{"url":"https://a.test/a","markdown":"other"}`, `{"markdown":""}`, `{"url":"https://a.test/b"}`)
	var rejected *scraper.RejectedError
	require.ErrorAs(t, err, &rejected)
	assert.Len(t, rejected.Causes, 3)
	assert.NotContains(t, rejected.Causes, 1, "the same page once more")
	assert.Len(t, files, 1)
}

func TestASymbolicLinkLeadsNowhere(t *testing.T) {
	t.Parallel()
	dir, outside := t.TempDir(), t.TempDir()
	require.NoError(t, os.Symlink(outside, filepath.Join(dir, "docs")))
	_, _, err := write(t, dir, scraper.Job{}, pageAt("/docs/a"))
	require.Error(t, err)
	assert.NoFileExists(t, filepath.Join(outside, "a.md"))
}
