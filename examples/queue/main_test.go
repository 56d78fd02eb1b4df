package main

import (
	"bufio"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const asCommand = "TRAWL_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
		return
	}
	m.Run()
}

func TestAnAcknowledgedMessageOutlivesAKill(t *testing.T) {
	var answering atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !answering.Load() {
			<-r.Context().Done()
		}
		fmt.Fprintf(w, "<title>%s</title>", r.URL.Path)
	}))
	defer server.Close()
	dir := t.TempDir()
	self, err := os.Executable()
	require.NoError(t, err)
	// The second process gets the last message again, as if its acknowledgement had been lost.
	command := func(from, to int) *exec.Cmd {
		var messages strings.Builder
		for n := from; n <= to; n++ {
			fmt.Fprintf(&messages, "%s/%d\n", server.URL, n)
		}
		cmd := exec.Command(self)
		cmd.Dir, cmd.Env, cmd.Stdin = dir, append(os.Environ(), asCommand+"=1"), strings.NewReader(messages.String())
		return cmd
	}

	first := command(1, 20)
	stdout, err := first.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, first.Start())
	acks := 0
	for lines := bufio.NewScanner(stdout); acks < 20 && lines.Scan(); {
		acks++
	}
	require.NoError(t, first.Process.Kill())
	require.Error(t, first.Wait())
	require.Equal(t, 20, acks)

	answering.Store(true)
	output, err := command(20, 30).CombinedOutput()
	require.NoError(t, err, "%s", output)
	titles, err := os.ReadFile(filepath.Join(dir, "titles.jsonl"))
	require.NoError(t, err)
	for n := 1; n <= 30; n++ {
		assert.Equal(t, 1, strings.Count(string(titles), fmt.Sprintf(`"title":"/%d"`, n)), n)
	}
}
