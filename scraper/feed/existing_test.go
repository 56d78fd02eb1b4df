package feed_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/scraper/feed"
)

const (
	bom     = "\uFEFF"
	newJSON = `{"a":"x,y","b":2}`
	newXML  = "<item><a>x,y</a><b>2</b></item>\n</items>\n"
)

func resavedFiles() []struct{ name, old, want string } {
	return []struct{ name, old, want string }{
		{"excel.csv", bom + "b;a\r\n1;\"é\n\"\r\n", bom + "b;a\r\n1;\"é\n\"\r\n2;x,y\r\n"},
		{"late.csv", bom + "\"a\";c\r\n1\r\n\r\n5\" x;\"\"\"\"",
			bom + "\"a\";c;b\r\n1;;\r\n\r\n5\" x;\"\"\"\";\r\nx,y;;2\r\n"},
		{"unended.csv", "a,b\n1,2", "a,b\n1,2\n\"x,y\",2\n"},
		{"case.csv", "A, B \n", "A, B \n\"x,y\",2\n"},
		{"sep.csv", "sep=;\na\n1\n", "sep=;\na;b\n1;\nx,y;2\n"},
		{"gap.csv", "\n,\na,b\n", "\n,\na,b\n\"x,y\",2\n"},
		{"tabs.csv", "a\tb\n", "a\tb\nx,y\t2\n"},
		{"index.csv", ",a,b\n0,1,2\n", ",a,b\n0,1,2\n,\"x,y\",2\n"},
		{"blank.csv", bom + "\r\n", "a,b\n\"x,y\",2\n"},
		{"windows.jsonl", bom + "{}\r\n\r\n", bom + "{}\r\n\r\n" + newJSON + "\n"},
		{"unended.jsonl", "{}", "{}\n" + newJSON + "\n"},
		{"torn.jsonl", "{}\n{\"a\":\"x", "{}\n" + newJSON + "\n"},
		{"zeros.jsonl", "{}\n\x00\x00", "{}\n" + newJSON + "\n"},
		{"pretty.json", bom + "[\r\n  {}\r\n]  ", bom + "[\r\n  {},\n" + newJSON + "\n]\n"},
		{"none.json", " [ ] ", "[\n" + newJSON + "\n]\n"},
		{"empty.json", "", "[\n" + newJSON + "\n]\n"},
		{"pretty.xml", bom + "<items>\r\n<item/>\r\n</items >\r\n", bom + "<items>\r\n<item/>\r\n" + newXML},
		{"none.xml", "<!-- x --><items />", "<!-- x --><items >\n" + newXML},
	}
}

func TestAddingToAFileThatSomeoneHasSaved(t *testing.T) {
	for _, c := range resavedFiles() {
		path := saved(t, c.name, c.old)
		crawl(t, path, feed.Options{}, items(newJSON))
		assert.Equal(t, c.want, contents(t, path), c.name)
	}
}

func TestACompressedFileIsNotCompressedAgain(t *testing.T) {
	for _, name := range []string{"items.jsonl.gz", "items.csv.zst"} {
		path := filepath.Join(t.TempDir(), name)
		crawl(t, path, feed.Options{}, items(`{"a":1}`))
		old := contents(t, path)
		crawl(t, path, feed.Options{}, items(`{"a":2}`))
		assert.Equal(t, old, contents(t, path)[:len(old)])
		crawl(t, path, feed.Options{}, items(`{"b":3}`))
		assert.Equal(t, []row{{"a": "1"}, {"a": "2"}, {"b": "3"}}, readBack(t, path))
	}
}

func TestAnUnfitFileIsRefusedAndKept(t *testing.T) {
	for _, c := range []struct{ name, old, want string }{
		{"title.csv", "Report\na,b\n", "title"},
		{"padded.csv", "Report,,\na,b,c\n", `the title "Report"`},
		{"twice.csv", "a,a\n", `"a" twice`},
		{"quote.csv", "a\n1\n\"2\n", "line 3 opens a quote"},
		{"latin.csv", "a\ncaf\xe9\n", "line 2: it is not saved as UTF-8"},
		{"wide.csv", "\xff\xfea\x00\n\x00", "UTF-8"},
		{"unmarked.csv", "a\x00\n\x00", "UTF-8"},
		{"mac.csv", "a\r1\r", "carriage return"},
		{"list.jsonl", "[\n{}\n]\n", "line 1 is not"},
		{"note.jsonl", "{}\nmy note", "line 2 is not"},
		{"long.jsonl", strings.Repeat("{}\n", 50_000) + "my note", "line 50001 is not"},
		{"lines.json", "{}\n{}\n", "not hold a JSON list"},
		{"twice.json", "[1][2]", "something follows"},
		{"open.json", "[1,\n2", "not closed"},
		{"other.xml", "<rss/>", "root is <rss>"},
		{"open.xml", "<items><item>", "unexpected EOF"},
		{"twice.xml", "<items/><items/>", "outside <items>"},
		{"latin.xml", `<?xml version="1.0" encoding="latin1"?><items/>`, "UTF-8"},
		{"plain.jsonl.gz", "{\"not\":\"packed\"}\n", "gzip"},
		{"plain.csv.zst", "a,b\n1,2\n", "magic"},
		{"plain.xlsx", "a,b\n1,2\n", "no xlsx workbook"},
		{"plain.parquet", "a,b\n1,2\n", "no Parquet file"},
	} {
		path := saved(t, c.name, c.old)
		err := newFeed(t, path, feed.Options{}).Open(t.Context(), scraper.Job{})
		assert.ErrorContains(t, err, "cannot add to "+c.name)
		assert.ErrorContains(t, err, c.want)
		assert.Equal(t, c.old, contents(t, path))
		crawl(t, path, feed.Options{Replace: true}, items(`{"a":1}`))
		assert.Equal(t, map[string][]row{c.name: {{"a": "1"}}}, readFolder(t, filepath.Dir(path)))
	}
	sink := newFeed(t, saved(t, "items.csv", "a,b\n"), feed.Options{Fields: []string{"a", "c"}})
	assert.ErrorContains(t, sink.Open(t.Context(), scraper.Job{}), `"c" is not among them`)
}

func TestChosenFieldsLeaveAPersonsOwnColumnEmpty(t *testing.T) {
	path := saved(t, "items.csv", "A,Remarks,b\n")
	crawl(t, path, feed.Options{Fields: []string{"b", "a"}}, items(`{"a":1,"b":2,"Remarks":3}`))
	assert.Equal(t, "A,Remarks,b\n1,,2\n", contents(t, path))
}

// Whatever a text file holds, it is refused and kept, or takes an item and is still fit afterwards.
func FuzzAddingToAnyFile(f *testing.F) {
	for _, c := range resavedFiles() {
		f.Add(c.old)
	}
	f.Fuzz(func(t *testing.T, old string) {
		for _, name := range []string{"f.csv", "f.jsonl", "f.json", "f.xml"} {
			path := saved(t, name, old)
			sink := newFeed(t, path, feed.Options{})
			if sink.Open(t.Context(), scraper.Job{}) != nil {
				require.Equal(t, old, contents(t, path))
				continue
			}
			require.NoError(t, sink.Write(t.Context(), items(`{"new":"marker"}`)))
			require.NoError(t, sink.Close(t.Context(), scraper.Finished))
			crawl(t, path, feed.Options{})
			require.Contains(t, contents(t, path), "marker")
		}
	})
}

// stoppedJob writes an item in a durable job, and returns the job for the next run.
func stoppedJob(t *testing.T, path string) scraper.Job {
	sink := open(t, path, feed.Options{Replace: true}, scraper.Job{Checkpoints: true})
	require.NoError(t, sink.Write(t.Context(), items(`{"a":1}`)))
	require.NoError(t, sink.Close(t.Context(), scraper.Stopped))
	position, err := sink.Checkpoint(t.Context())
	require.NoError(t, err)
	require.NoError(t, sink.Committed())
	return scraper.Job{Checkpoints: true, Resumed: true, Position: position}
}

func TestAJobRefusesAFeedThatHasChangedSinceItsLastRun(t *testing.T) {
	eachFormat(t, func(t *testing.T, path string) {
		job, options := stoppedJob(t, path), feed.Options{Replace: true}
		original := contents(t, path)
		crawl(t, path, feed.Options{}, items(`{"a":"from another crawl"}`))
		assert.ErrorContains(t, newFeed(t, path, options).Open(t.Context(), job), "was changed since this job wrote it")
		assert.Len(t, readBack(t, path), 2)

		require.NoError(t, os.Remove(path))
		assert.ErrorContains(t, newFeed(t, path, options).Open(t.Context(), job), "was removed since this job wrote it")
		assert.Empty(t, readFolder(t, filepath.Dir(path)))

		moved := saved(t, filepath.Base(path), original)
		sink := open(t, moved, options, job)
		require.NoError(t, sink.Write(t.Context(), items(`{"a":2}`)))
		require.NoError(t, sink.Close(t.Context(), scraper.Finished))
		assert.Equal(t, []row{{"a": "1"}, {"a": "2"}}, readBack(t, moved))
	})
}

func TestRecoveryDoesNotCutWhatSomeoneAddedAfterTheCrash(t *testing.T) {
	path := filepath.Join(t.TempDir(), "items.jsonl")
	job := stoppedJob(t, path)
	sink := open(t, path, feed.Options{}, job)
	require.NoError(t, sink.Write(t.Context(), items(`{"a":"never committed"}`)))
	require.NoError(t, sink.Close(t.Context(), scraper.Failed))
	edited := contents(t, path) + `{"a":"mine"}` + "\n"
	require.NoError(t, os.WriteFile(path, []byte(edited), 0o600))
	assert.ErrorContains(t, newFeed(t, path, feed.Options{}).Open(t.Context(), job), "was changed")
	assert.Equal(t, edited, contents(t, path))
}

func TestAFileThatChangesDuringTheCrawlStopsIt(t *testing.T) {
	path := saved(t, "items.jsonl", "[1]\n")
	sink := open(t, path, feed.Options{}, scraper.Job{})
	require.NoError(t, os.WriteFile(path, []byte("{}\n"), 0o600))
	assert.ErrorContains(t, sink.Write(t.Context(), items(`{"a":1}`)), "was changed")
	require.NoError(t, sink.Close(t.Context(), scraper.Failed))
	assert.Equal(t, "{}\n", contents(t, path))
}

func TestAWorkerReplacesOnlyWhatIsOlderThanItsJob(t *testing.T) {
	path := saved(t, "items.csv", "a\nstale\n")
	job := scraper.Job{Started: time.Now().Add(-time.Hour), Repeats: true, Resumed: true}
	require.NoError(t, os.Chtimes(path, time.Time{}, job.Started.Add(-time.Minute)))
	for _, item := range []string{`{"a":1}`, `{"a":2}`} {
		sink := open(t, path, feed.Options{Replace: true}, job)
		require.NoError(t, sink.Write(t.Context(), items(item)))
		require.NoError(t, sink.Close(t.Context(), scraper.Stopped))
	}
	assert.Equal(t, "a\n1\n2\n", contents(t, path))
}
