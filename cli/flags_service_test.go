package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/cli/service"
	"github.com/trawl/trawl/scraper"
)

func TestAJobsNameChoosesNoPlaceOutsideItsDestination(t *testing.T) {
	for output, want := range map[string]string{
		"": "étc_x_time_db-id.jsonl", "/": "étc_x_time_db-id.jsonl", "/{name}/{job}.csv": "étc_x_time_db/id.csv",
	} {
		dir := t.TempDir()
		newSink, _, err := new(app).destination(dir + output)
		require.NoError(t, err)
		made, err := newSink(service.OutputJob{ID: "id", Name: "../../étc/x {time}:db", Spider: "site", Staging: dir})
		require.NoError(t, err)
		sink := made.(scraper.ManagedSink)
		require.NoError(t, sink.Open(t.Context(), scraper.Job{}))
		require.NoError(t, sink.Write(t.Context(), []scraper.Item{{JSON: []byte(`{"a":7}`)}}))
		require.NoError(t, sink.Close(t.Context(), scraper.Finished))
		text, err := os.ReadFile(filepath.Join(dir, want))
		require.NoError(t, err)
		assert.Contains(t, string(text), "7")
	}
}

func TestServeRefusesADestinationThatCannotWork(t *testing.T) {
	for flags, want := range map[string]string{
		"--destination postgres://ann:pw@127.0.0.1:1/db?a=b": "NAME=OUTPUT",
		"--destination all=all.csv":                          "jobs cannot share a file",
		"--destination a={job}.pdf":                          "unknown format",
		"--destination a=x/ --destination a=y/":              "given twice",
		"--destination a=x/ --key sku":                       "are for databases",
		"--destination a=ftp://ann:pw@127.0.0.1/x":           "cannot write to ftp://",
	} {
		got := runCLI(t, nil, strings.Fields("serve --listen 0 "+strings.ReplaceAll(flags, "x/ ", t.TempDir()+"/ "))...)
		assert.Equal(t, exitUsage, got.code, flags)
		assert.Contains(t, got.stderr, want, flags)
		assert.NotContains(t, got.stderr, "pw@")
	}
}
