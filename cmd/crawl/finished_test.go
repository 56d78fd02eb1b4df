package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFinishedJobTouchesNoOutput(t *testing.T) {
	t.Parallel()
	url, _ := serveRows(t)
	dir := t.TempDir()
	run := func(args ...string) string {
		cmd := crawlCommand(append([]string{"site", url, "--depth", "0", "--state", "job"}, args...)...)
		cmd.Dir = dir
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
		return string(out)
	}
	read := func(name string) string {
		data, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		return string(data)
	}
	run("-O", "own.jsonl")
	own, other := read("own.jsonl"), `{"from": "another crawl"}`+"\n"
	require.NotEmpty(t, own)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "other.jsonl"), []byte(other), 0o600))

	assert.Contains(t, run("-O", "own.jsonl", "-O", "other.jsonl", "-O", "new.csv"), "already finished")
	assert.Equal(t, own, read("own.jsonl"))
	assert.Equal(t, other, read("other.jsonl"))
	assert.NoFileExists(t, filepath.Join(dir, "new.csv"))
}
