package main

import (
	"bufio"
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const asCommand = "TRAWL_TEST_AS_COMMAND"

// TestMain lets the test binary stand in for the command, which saves building that.
func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	m.Run()
}

// crawlCommand returns the real command, to run in a process of its own.
func crawlCommand(args ...string) *exec.Cmd {
	self, _ := os.Executable() // an empty path fails at Start
	cmd := exec.Command(self, args...)
	cmd.Args[0] = "crawl"
	// The race detector otherwise sleeps for a second at exit.
	cmd.Env = append(os.Environ(), asCommand+"=1", "GORACE=atexit_sleep_ms=0")
	return cmd
}

func TestDemoGivesAThousandBooks(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "books.jsonl")
	out, err := crawlCommand("demo", "-o", path).CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Contains(t, string(out), "1,050 pages, 1,000 items")

	data, err := os.ReadFile(path)
	require.NoError(t, err)
	books := map[string]bool{}
	for line := range bytes.Lines(data) {
		books[string(line)] = true
	}
	assert.Len(t, books, 1000)
}

func TestInterruptDrainsAndExitsWith130(t *testing.T) {
	t.Parallel()
	var served atomic.Int64
	endless := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<html><title>Page</title><a href="/%d">next</a>`, served.Add(1))
	}))
	defer endless.Close()

	cmd := crawlCommand("site", endless.URL, "--ignore-robots", "--max-time", "1m")
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	items := int64(0)
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if items++; items == 10 {
			require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
		}
	}
	require.Error(t, cmd.Wait())
	assert.Equal(t, 130, cmd.ProcessState.ExitCode())
	assert.Equal(t, served.Load(), items, "the page under way is finished too")
}
