package main

import (
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/internal/practice"
)

func TestANewProjectPassesItsTestOfflineAndRuns(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "shop")
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	require.NoError(t, err)
	run := func(cmd *exec.Cmd) string {
		// The spider's binary goes to a cache of this test's own.
		cmd.Env = append(cmd.Environ(), "GOPROXY=off", "CGO_ENABLED=0", "XDG_CACHE_HOME="+t.TempDir(),
			"GOCACHE="+strings.TrimSpace(string(goCache)))
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
		return string(out)
	}

	run(crawlCommand("new", dir, "--framework", "../.."))
	assert.Contains(t, run(exec.Command("go", "test", "-C", dir, "-vet=off", "./...")), "ok")

	shop := httptest.NewServer(practice.New())
	defer shop.Close()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "crawl.toml"), []byte("max-items = 30"), 0o666))
	out := run(crawlCommand("run", "-a", "url="+shop.URL, dir, "--quiet"))
	assert.Equal(t, 30, strings.Count(out, `"price":"£`), out)
}
