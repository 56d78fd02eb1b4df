package main

import (
	"archive/zip"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// What users have stored must open in every later version, so never make testdata/stored-v1.zip again. It has a cache
// of a site of five pages, and a job and a service that were both killed on the fourth. The site is gone: they go on
// from the cache.
func unpackVersion1(t *testing.T) (dir string, offline, rows []string) {
	archive, err := zip.OpenReader("testdata/stored-v1.zip")
	require.NoError(t, err)
	defer archive.Close()
	dir = t.TempDir()
	require.NoError(t, os.CopyFS(dir, archive))
	offline = []string{"--cache", filepath.Join(dir, "cache"), "--offline"}
	return dir, offline, []string{"0a", "0b", "1a", "1b", "2a", "2b", "3a", "3b", "4a", "4b"}
}

func TestAJobAndACacheOfVersion1GoOn(t *testing.T) {
	t.Parallel()
	dir, offline, rows := unpackVersion1(t)
	cmd := crawlCommand(append(offline, "site", "http://127.0.0.1:8472/", "--each", "li", "--field", "row=b",
		"--state", "job", "-o", "out/rows.csv", "-O", "out/rows.json", "-o", "out/rows.parquet", "-o", "out/rows.db")...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Equal(t, slices.Repeat(rows, 4), readRows(t, filepath.Join(dir, "out")), "a new job would repeat rows")
}

func TestAServiceOfVersion1GoesOn(t *testing.T) {
	t.Parallel()
	dir, offline, rows := unpackVersion1(t)
	server := startWeb(t, append(offline, "serve", "--state", filepath.Join(dir, "service"))...)
	var jobs []struct{ ID string }
	require.NoError(t, json.Unmarshal([]byte(server.call(http.MethodGet, "jobs", "")), &jobs))
	require.Len(t, jobs, 1)
	job := "jobs/" + jobs[0].ID
	items := server.call(http.MethodGet, job+"/items?follow", "")
	assert.Equal(t, rows, regexp.MustCompile(`\b\d[ab]\b`).FindAllString(items, -1))
	assert.Contains(t, server.call(http.MethodGet, job, ""), `"resumed":true`)
}
