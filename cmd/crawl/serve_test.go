package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A webCommand is a run of the command that has a dashboard.
type webCommand struct {
	*exec.Cmd
	t          *testing.T
	url, token string
}

func startWeb(t *testing.T, args ...string) webCommand {
	cmd := crawlCommand(append(args, "--quiet", "--listen", "0")...)
	stderr, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() }) // it may have ended
	line, _ := bufio.NewReader(stderr).ReadString('\n')
	found := regexp.MustCompile(`(http://127\.0\.0\.1:\d+)/#token=(\w+)`).FindStringSubmatch(line)
	require.NotNil(t, found, line)
	return webCommand{cmd, t, found[1], found[2]}
}

func (w webCommand) call(method, path, body string) string {
	w.t.Helper()
	req, err := http.NewRequestWithContext(w.t.Context(), method, w.url+"/api/"+path, strings.NewReader(body))
	require.NoError(w.t, err)
	req.Header.Set("Authorization", "Bearer "+w.token)
	res, err := http.DefaultClient.Do(req)
	require.NoError(w.t, err)
	defer res.Body.Close()
	answer, err := io.ReadAll(res.Body)
	require.NoError(w.t, err)
	require.Less(w.t, res.StatusCode, 300, "%s", answer)
	return string(answer)
}

func (w webCommand) post(url string) (path string) {
	w.t.Helper()
	var job struct{ ID string }
	order := fmt.Sprintf(`{"spider": "site", "args": {"url": %q, "each": "li", "field": "row=b"}}`, url)
	require.NoError(w.t, json.Unmarshal([]byte(w.call(http.MethodPost, "jobs", order)), &job))
	return "jobs/" + job.ID
}

func TestServeGivesEachItemOnceThroughKills(t *testing.T) {
	t.Parallel()
	url, want := serveRows(t)
	args := []string{"serve", "--state", t.TempDir(), "--allow-private", "--max-jobs", "1"}
	slow := append(slices.Clone(args), "--delay", "20ms")
	server := startWeb(t, slow...)
	job, paused, stopped := server.post(url), server.post(url), server.post(url)
	server.call(http.MethodPost, paused+"/pause", "")
	server.call(http.MethodPost, stopped+"/stop", "")

	// The reader goes on where it was, so an item that is taken back or repeated shows.
	read := ""
	more := func(query string) {
		path := fmt.Sprintf("%s/items?follow&offset=%d%s", job, strings.Count(read, "\n"), query)
		read += server.call(http.MethodGet, path, "")
	}
	for i, items := range []int{1, 30, *hugePage / 3} {
		more(fmt.Sprint("&limit=", items))
		require.NoError(t, server.Process.Kill())
		require.Error(t, server.Wait())
		if i == 2 {
			slow = args
		}
		server = startWeb(t, slow...)
	}
	more("")
	assert.Equal(t, read, server.call(http.MethodGet, job+"/items", ""))
	var got []string
	for _, match := range regexp.MustCompile(`"row":"(.*)"`).FindAllStringSubmatch(read, -1) {
		got = append(got, match[1])
	}
	slices.Sort(got)
	require.Len(t, got, len(want))
	require.True(t, slices.Equal(want, got), "a row is lost and another repeated")

	var ended struct{ Failures int }
	answer := server.call(http.MethodGet, job, "")
	require.NoError(t, json.Unmarshal([]byte(answer), &ended))
	failed := slices.Sorted(strings.Lines(server.call(http.MethodGet, job+"/failed", "")))
	assert.Positive(t, ended.Failures)
	assert.Len(t, failed, ended.Failures)
	assert.Contains(t, answer, `"state":"finished"`)
	assert.Contains(t, answer, `"resumed":true`)
	assert.Contains(t, server.call(http.MethodGet, paused, ""), `"state":"paused"`)
	assert.Contains(t, server.call(http.MethodGet, stopped, ""), `"state":"stopped"`)

	require.NoError(t, server.Process.Signal(syscall.SIGTERM))
	require.Error(t, server.Wait())
	assert.Equal(t, 130, server.ProcessState.ExitCode())
}

func TestTheDashboardOfOneCrawlCanStopIt(t *testing.T) {
	t.Parallel()
	url, _ := serveRows(t)
	crawl := startWeb(t, "site", url, "--dashboard", "--delay", "1h", "--ignore-robots")
	assert.Contains(t, crawl.call(http.MethodGet, "jobs/crawl/view", ""), `"state":"running"`)
	assert.Contains(t, crawl.call(http.MethodPost, "jobs/crawl/stop", ""), `"state":"stopped"`)
	require.NoError(t, crawl.Wait())
}
