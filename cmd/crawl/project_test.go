package main

import (
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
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
	ownCache := t.TempDir() // for the spider's binary
	try := func(cmd *exec.Cmd) (string, error) {
		cmd.Env = append(cmd.Environ(), "GOPROXY=off", "CGO_ENABLED=0", "XDG_CACHE_HOME="+ownCache,
			"GOCACHE="+strings.TrimSpace(string(goCache)))
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	run := func(cmd *exec.Cmd) string {
		out, err := try(cmd)
		assert.NoError(t, err, out)
		return out
	}

	run(crawlCommand("new", dir, "--framework", "../.."))
	assert.Contains(t, run(exec.Command("go", "test", "-C", dir, "-vet=off", "./...")), "ok")

	shop := httptest.NewServer(practice.New())
	defer shop.Close()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "crawl.toml"), []byte("max-items = 30"), 0o666))
	var together sync.WaitGroup
	for range 2 {
		together.Go(func() {
			out := run(crawlCommand("run", "-a", "url="+shop.URL, dir, "--quiet"))
			assert.Equal(t, 30, strings.Count(out, `"price":"£`), out)
		})
	}
	together.Wait()

	out, err := try(crawlCommand("run", "../../internal/version"))
	require.Error(t, err)
	assert.Contains(t, out, "main package")
}
