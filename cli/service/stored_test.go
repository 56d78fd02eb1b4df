package service_test

import (
	"archive/zip"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/cli/service"
)

// What users have stored must open in every later version, so never make testdata/ended-v1.zip again. It has the folder
// of a server of the first release with four jobs, and that server's answers about them.
func TestAFolderOfVersion1GivesTheSameAnswers(t *testing.T) {
	t.Parallel()
	archive, err := zip.OpenReader("testdata/ended-v1.zip")
	require.NoError(t, err)
	defer archive.Close()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, archive))
	answered := func(name string) string {
		text, err := fs.ReadFile(archive, "answers/"+name)
		require.NoError(t, err)
		return string(text)
	}

	c := serve(t, configIn(filepath.Join(dir, "service")))
	assert.Equal(t, []service.State{service.Finished, service.Finished, service.Stopped, service.Paused}, c.states())
	for _, job := range decode[[]service.Summary](t, answered("jobs.json")) {
		path := "/api/jobs/" + job.ID
		assert.Subset(t, decode[map[string]any](t, c.get(path)), decode[map[string]any](t, answered(job.ID+".json")))
		assert.Equal(t, answered(job.ID+".items"), c.get(path+"/items"))
		assert.Equal(t, answered(job.ID+".failed"), c.get(path+"/failed"))
	}
	found := decode[[]service.Summary](t, c.get("/api/jobs?q=each=li"))
	require.Len(t, found, 1)
	assert.Contains(t, c.get("/api/jobs/"+found[0].ID+"/items?format=csv"), ",2b")
}
