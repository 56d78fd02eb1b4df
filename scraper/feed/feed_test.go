package feed_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/scraper/feed"
	"github.com/trawl/trawl/scraper/feed/parquet"
	"github.com/trawl/trawl/scraper/feed/xlsx"
)

func extensions() []string {
	return []string{"jsonl", "json", "csv", "tsv", "xml", "xlsx", "parquet", "csv.gz", "json.zst"}
}

// unsynced spares tests the wait for the disk.
type unsynced struct{}

func (unsynced) Step() error         { return nil }
func (unsynced) Sync(*os.File) error { return nil }

func newFeed(t testing.TB, path string, options feed.Options) *feed.Feed {
	t.Helper()
	options.Formats = []feed.Format{xlsx.Format{}, parquet.Format{}}
	sink, err := feed.New(path, options)
	require.NoError(t, err)
	sink.SetProbe(unsynced{})
	return sink
}

func open(t testing.TB, path string, options feed.Options, job scraper.Job) *feed.Feed {
	t.Helper()
	sink := newFeed(t, path, options)
	require.NoError(t, sink.Open(t.Context(), job))
	return sink
}

func crawl(t testing.TB, path string, options feed.Options, batches ...[]scraper.Item) {
	t.Helper()
	sink := open(t, path, options, scraper.Job{Spider: "../my shop", Started: time.Unix(86400, 0)})
	for _, batch := range batches {
		require.NoError(t, sink.Write(t.Context(), batch))
	}
	require.NoError(t, sink.Close(t.Context(), scraper.Finished))
}

func items(lines ...string) (batch []scraper.Item) {
	for _, line := range lines {
		batch = append(batch, scraper.Item{JSON: []byte(line)})
	}
	return batch
}

func saved(t testing.TB, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func eachFormat(t *testing.T, test func(t *testing.T, path string)) {
	for _, extension := range extensions() {
		t.Run(extension, func(t *testing.T) { test(t, filepath.Join(t.TempDir(), "items."+extension)) })
	}
}

func TestRunsAddUpToOneValidFile(t *testing.T) {
	lines := []string{
		`{"text":"café, \"日本語\"\n\t<a> & 😀 _x0041_","n":9007199254740993,"x":-12.5}`,
		`{"text":"  padded  ","n":null,"x":3,"late":18446744073709551615}`,
		`{"odd name: <\"1\">":"x","":"nameless","text":""}`,
	}
	var want []row
	for _, line := range lines {
		want = append(want, rowOf(t, []byte(line)))
	}
	for _, extension := range append(extensions(), "NDJSON", "jl.Gz", "Xml.ZST", "tsv.zst", "XLSX") {
		t.Run(extension, func(t *testing.T) {
			dir, name := t.TempDir(), "items."+extension
			crawl(t, filepath.Join(dir, name), feed.Options{})
			assert.Equal(t, map[string][]row{name: nil}, readFolder(t, dir))
			crawl(t, filepath.Join(dir, name), feed.Options{}, items(lines[0]), items(lines[1]))
			crawl(t, filepath.Join(dir, name), feed.Options{}, items(lines[2]))
			crawl(t, filepath.Join(dir, name), feed.Options{})
			assert.Equal(t, map[string][]row{name: want}, readFolder(t, dir))
		})
	}
}

func TestSpelling(t *testing.T) {
	const prolog = `<?xml version="1.0" encoding="UTF-8"?>` + "\n<items>\n"
	for _, c := range []struct {
		name, extension string
		options         feed.Options
		items           []string
		want            string
	}{
		{"order", "csv", feed.Options{}, []string{`{"z":1,"a":true}`, `{"a":[1,"b"],"m":{}}`},
			"z,a,m\n1,true,\n,\"[1,\"\"b\"\"]\",{}\n"},
		{"formulas", "csv", feed.Options{},
			[]string{`{"=a":"=HYPERLINK(\"x\")","b":"-12.5","c":-1,"d":"@x","e":"-1+2","f":" =1","g":"+1e-3","h":"\tx"}`},
			"'=a,b,c,d,e,f,g,h\n\"'=HYPERLINK(\"\"x\"\")\",-12.5,-1,'@x,'-1+2,' =1,+1e-3,'\tx\n"},
		{"verbatim", "tsv", feed.Options{Verbatim: true}, []string{`{"a":"=1","b":"x,y"}`}, "a\tb\n=1\tx,y\n"},
		{"line ends in a cell", "csv", feed.Options{}, []string{`{"a":"1\r\n2\u0000"}`, `{"b":2}`},
			"a,b\n\"1\r\n2\x00\",\n,2\n"},
		{"no fields", "csv", feed.Options{}, []string{`{}`, `7`}, "value\n\"\"\n7\n"},
		{"bad bytes", "csv", feed.Options{}, []string{"{\"a\":\"\xff\"}", `{"b":1}`}, "a,b\n\uFFFD,\n,1\n"},
		{"chosen", "csv", feed.Options{Fields: []string{"c", "a"}}, []string{`{"a":1,"b":2}`}, "c,a\n,1\n"},
		{"chosen, no items", "csv", feed.Options{Fields: []string{"c", "a"}}, nil, "c,a\n"},
		{"chosen", "jsonl", feed.Options{Fields: []string{"c", "a"}}, []string{`{"a":1,"b":2}`},
			`{"c":null,"a":1}` + "\n"},
		{"escapes", "xml", feed.Options{}, []string{`{"a":"<&>\"\t\n\uffff\uff21é"}`},
			prolog + "<item><a>&lt;&amp;&gt;&#34;&#x9;&#xA;\uFFFD\uFF21é</a></item>\n</items>\n"},
		{"list", "json", feed.Options{}, []string{`{"a":1}`, `2`}, "[\n{\"a\":1},\n2\n]\n"},
		{"nested", "xml", feed.Options{}, []string{`{"a":[1,{"b":null}],"é":"\u0001\r","1st":true,"x:y":"","€":1}`},
			prolog + `<item><a><value>1</value><value><b></b></value></a><é>` + "\uFFFD" + `&#xD;</é>` +
				`<field name="1st">true</field><field name="x:y"></field><field name="€">1</field></item>` + "\n</items>\n"},
	} {
		t.Run(c.name+" in "+c.extension, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "items."+c.extension)
			var batches [][]scraper.Item
			for _, item := range c.items {
				batches = append(batches, items(item))
			}
			crawl(t, path, c.options, batches...)
			assert.Equal(t, c.want, contents(t, path))
		})
	}
}

func TestPlainTextIsValidAfterEveryBatch(t *testing.T) {
	for _, extension := range []string{"jsonl", "json", "csv", "xml"} {
		path := filepath.Join(t.TempDir(), "items."+extension)
		sink := open(t, path, feed.Options{Replace: true}, scraper.Job{})
		for i, item := range []string{`{"a":1}`, `{"a":2}`, `{"b":3}`, `{"a":4}`} {
			require.NoError(t, sink.Write(t.Context(), items(item)))
			assert.Len(t, readBack(t, path), i+1, extension)
		}
		require.NoError(t, sink.Close(t.Context(), scraper.Finished))
	}
}

func TestANewTableCanBeFollowedFromItsStart(t *testing.T) {
	path := filepath.Join(t.TempDir(), "items.csv")
	sink := open(t, path, feed.Options{}, scraper.Job{})
	follower, err := os.Open(path)
	require.NoError(t, err)
	defer follower.Close()
	require.NoError(t, sink.Write(t.Context(), items(`{"a":1}`)))
	require.NoError(t, sink.Close(t.Context(), scraper.Finished))
	seen, err := io.ReadAll(follower)
	require.NoError(t, err)
	assert.Equal(t, "a\n1\n", string(seen))
}

func TestALargeTableIsNotRewrittenForEveryLateColumn(t *testing.T) {
	path := saved(t, "items.csv", "a\n"+strings.Repeat("x", 2<<20)+"\n")
	sink := open(t, path, feed.Options{}, scraper.Job{})
	require.NoError(t, sink.Write(t.Context(), items(`{"a":1}`, `{"b":2}`, `{"a":3}`)))
	assert.Len(t, readBack(t, path), 2)
	require.NoError(t, sink.Close(t.Context(), scraper.Finished))
	assert.Equal(t, []row{{"a": "1"}, {"b": "2"}, {"a": "3"}}, readBack(t, path)[1:])
}

func TestALargeBatchKeepsItsOrder(t *testing.T) {
	var batch []scraper.Item
	var want []row
	for i := range 30 {
		batch = append(batch, items(fmt.Sprintf(`{"id":%d,"f%d":%q}`, i, i/14, strings.Repeat("x", 20_000)))...)
		want = append(want, rowOf(t, batch[i].JSON))
	}
	for _, name := range []string{"items.csv", "items.json", "items.parquet"} {
		path := filepath.Join(t.TempDir(), name)
		crawl(t, path, feed.Options{}, batch)
		assert.Equal(t, want, readBack(t, path), name)
	}
}

func TestReplaceKeepsTheOldFileUntilTheNewIsReady(t *testing.T) {
	eachFormat(t, func(t *testing.T, path string) {
		crawl(t, path, feed.Options{}, items(`{"old":1}`))
		require.NoError(t, os.Chmod(path, 0o640))
		for _, ending := range []scraper.Ending{scraper.Failed, scraper.Stopped} {
			sink := open(t, path, feed.Options{Replace: true}, scraper.Job{})
			require.NoError(t, sink.Write(t.Context(), items(`{"new":2}`)))
			assert.Equal(t, []row{{"old": "1"}}, readBack(t, path))
			require.NoError(t, sink.Close(t.Context(), ending))
			want := map[scraper.Ending]row{scraper.Failed: {"old": "1"}, scraper.Stopped: {"new": "2"}}[ending]
			assert.Equal(t, map[string][]row{filepath.Base(path): {want}}, readFolder(t, filepath.Dir(path)))
		}
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Equal(t, os.FileMode(0o640), info.Mode())
	})
}

func TestAWorkerThatJoinsAFinishedJobReplacesOnlyWhatItHadBegunTo(t *testing.T) {
	eachFormat(t, func(t *testing.T, path string) {
		dir, name := filepath.Split(path)
		replace, job := feed.Options{Replace: true}, scraper.Job{Repeats: true, Resumed: true}
		join := func(started time.Duration, path string) {
			job.Started, job.Finished = time.Now().Add(started), true
			require.NoError(t, open(t, path, replace, job).Close(t.Context(), scraper.Finished))
		}
		crawl(t, path, feed.Options{}, items(`{"old":1}`))
		join(time.Hour, path)
		join(time.Hour, filepath.Join(dir, "other-"+name))
		assert.Equal(t, map[string][]row{name: {{"old": "1"}}}, readFolder(t, dir))

		broken := open(t, path, replace, scraper.Job{Repeats: true})
		require.NoError(t, broken.Write(t.Context(), items(`{"new":2}`)))
		require.NoError(t, broken.Close(t.Context(), scraper.Failed))
		join(time.Hour, path) // another job
		assert.Equal(t, []row{{"old": "1"}}, readBack(t, path))
		join(-time.Hour, path)
		assert.Equal(t, map[string][]row{name: {{"new": "2"}}}, readFolder(t, dir))
	})
}

func TestNames(t *testing.T) {
	batch := items(`{"n":1}`, `{"n":2}`, `{"n":3}`)
	batch[0].Type, batch[1].Type, batch[2].Type = "Book", "Page[a/b.C]", "Book"
	one, two, three := row{"n": "1"}, row{"n": "2"}, row{"n": "3"}
	for _, c := range []struct {
		path    string
		options feed.Options
		want    map[string][]row
	}{
		{"{spider}/{time}.csv", feed.Options{}, map[string][]row{"1970-01-02T00-00-00.csv": {one, two, three}}},
		{"{type}.csv", feed.Options{}, map[string][]row{"Book.csv": {one, three}, "Page_a_b_C.csv": {two}}},
		{"books.csv", feed.Options{Type: "Book"}, map[string][]row{"books.csv": {one, three}}},
		{"a.b.csv.gz", feed.Options{BatchItems: 2},
			map[string][]row{"a.b-00001.csv.gz": {one, two}, "a.b-00002.csv.gz": {three}}},
		{"{batch}{type}.jl", feed.Options{BatchItems: 1},
			map[string][]row{"00001Book.jl": {one}, "00002Book.jl": {three}, "00001Page_a_b_C.jl": {two}}},
	} {
		dir := t.TempDir()
		crawl(t, filepath.Join(dir, c.path), c.options, batch)
		if strings.HasPrefix(c.path, "{spider}") {
			dir = filepath.Join(dir, "my_shop")
		}
		assert.Equal(t, c.want, readFolder(t, dir), c.path)
	}
}

func TestBatchesAreFilledUpToTheirSize(t *testing.T) {
	var batch []scraper.Item
	for i := range 100 {
		batch = append(batch, items(fmt.Sprintf(`{"id":%d,"f%d":"text"}`, i, i/40))...)
	}
	for _, extension := range []string{"jsonl", "json", "csv", "xml"} {
		dir := t.TempDir()
		crawl(t, filepath.Join(dir, "{batch}."+extension), feed.Options{BatchSize: 300}, batch)
		files, rows := readFolder(t, dir), 0
		for i := range len(files) {
			name := fmt.Sprintf("%05d.%s", i+1, extension)
			size := len(contents(t, filepath.Join(dir, name)))
			assert.True(t, size <= 300 && (size > 250 || i == len(files)-1), "%s has %d bytes", name, size)
			rows += len(files[name])
		}
		assert.Equal(t, 100, rows)
	}
}

func TestNewRefuses(t *testing.T) {
	for _, c := range []struct {
		path    string
		options feed.Options
		want    string
	}{
		{"items.txt", feed.Options{}, "feed items.txt: unknown format; end the name in .jsonl"},
		{"csv", feed.Options{}, "unknown format"},
		{"items.gz", feed.Options{}, "unknown format"},
		{"items.xlsx", feed.Options{}, "import github.com/trawl/trawl/scraper/feed/xlsx"},
		{"items.xlsx.gz", feed.Options{Formats: []feed.Format{xlsx.Format{}}}, "compressed already"},
		{"%(name)s.csv", feed.Options{}, "unknown placeholder %(name)s"},
		{"{batch}.csv", feed.Options{}, "needs a limit"},
		{"{type}/items.csv", feed.Options{}, "not its folder's"},
		{"items.csv", feed.Options{Fields: []string{"a", "a"}}, "repeated"},
		{"items.csv", feed.Options{BatchItems: -1}, "negative"},
		{"/dev/stdout", feed.Options{BatchItems: 1}, "cannot be split"},
		{"/dev/stdout", feed.Options{Format: "xlsx", Formats: []feed.Format{xlsx.Format{}}}, "needs a file"},
	} {
		_, err := feed.New(c.path, c.options)
		assert.ErrorContains(t, err, c.want)
	}
}

func TestOpenRefusesABadPath(t *testing.T) {
	taken := saved(t, "taken.csv", "a\n")
	dir := filepath.Dir(taken)
	require.NoError(t, os.Mkdir(filepath.Join(dir, "folder.csv"), 0o700))
	require.NoError(t, os.Symlink(taken, filepath.Join(dir, "link.csv")))
	first := open(t, taken, feed.Options{}, scraper.Job{})
	for name, want := range map[string]string{
		"missing/items.csv":   "does not exist",
		"taken.csv/items.csv": "not a directory",
		"folder.csv":          "not a plain file",
		"taken.csv":           "another crawl",
		"link.csv":            "another crawl",
	} {
		sink := newFeed(t, filepath.Join(dir, name), feed.Options{Replace: true})
		assert.ErrorContains(t, sink.Open(t.Context(), scraper.Job{}), want)
	}
	require.NoError(t, first.Close(t.Context(), scraper.Finished))
	crawl(t, filepath.Join(dir, "link.csv"), feed.Options{Replace: true}, items(`{"b":1}`))
	assert.Equal(t, "b\n1\n", contents(t, taken))
}
