package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/internal/testkit/pgtest"
	"github.com/trawl/trawl/internal/testkit/s3test"
)

func TestServeDeliversEachItemOnceThroughAKill(t *testing.T) {
	bucket, database, dir := s3test.Start(t), pgtest.Start(t, "fsync=off").URL(t), t.TempDir()
	for _, pair := range bucket.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	url, _ := serveRows(t)
	args := []string{
		"serve", "--state", filepath.Join(dir, "jobs"), "--allow-private", "--destination", "files=" + filepath.Join(dir, "out"),
		"--destination", "db=" + database, "--destination", "bucket=s3://" + s3test.Bucket + "/{name}.{job}.csv",
	}
	server := startWeb(t, args...)
	var ids []string
	for _, output := range []string{"files", "bucket", "db", "db"} {
		var job struct{ ID string }
		order := fmt.Sprintf(`{"name": "my rows", "output": %q, "max_pages": 4, "delay": 0.05,
			"args": {"url": %q, "each": "li", "field": "row=b"}}`, output, url)
		require.NoError(t, json.Unmarshal([]byte(server.call(http.MethodPost, "jobs", order)), &job))
		ids = append(ids, job.ID)
	}
	server.call(http.MethodGet, "jobs/"+ids[3]+"/items?follow&limit=1", "")
	require.NoError(t, server.Process.Kill())
	require.Error(t, server.Wait())

	server = startWeb(t, args...)
	rowsIn := func(text string) []string { return regexp.MustCompile(`row-\d+-\d+`).FindAllString(text, -1) }
	var rows [][]string
	for _, id := range ids {
		rows = append(rows, rowsIn(server.call(http.MethodGet, "jobs/"+id+"/items?follow", "")))
		assert.NotContains(t, server.call(http.MethodGet, "jobs/"+id, ""), `"error"`)
	}
	require.NotEmpty(t, rows[0])
	file, err := os.ReadFile(filepath.Join(dir, "out", "my_rows-"+ids[0]+".jsonl"))
	require.NoError(t, err)
	assert.Equal(t, rows[0], rowsIn(string(file)))
	assert.Equal(t, rows[1], rowsIn(bucket.Objects()["my_rows."+ids[1]+".csv"]))
	assert.Equal(t, fmt.Sprint(len(rows[2])+len(rows[3])), queryOne(t, "pgx", database, "SELECT count(*) FROM site"))
	assert.NotContains(t, server.call(http.MethodGet, "server", ""), pgtest.Password)
}

func TestMCPOnStandardInputAndOutput(t *testing.T) {
	t.Parallel()
	url, _ := serveRows(t)
	for flag, want := range map[string]string{"--verbose": "private address", "--allow-private": "row-0-1"} {
		client := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, nil)
		session, err := client.Connect(t.Context(), &sdk.CommandTransport{Command: crawlCommand("mcp", flag)}, nil)
		require.NoError(t, err)
		result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "scrape", Arguments: map[string]string{"url": url}})
		require.NoError(t, err)
		assert.Contains(t, result.Content[0].(*sdk.TextContent).Text, want)
		assert.NoError(t, session.Close(), "it exits with 0")
	}
}
