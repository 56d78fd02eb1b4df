package layout

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/trawl/trawl/"

// dependencies returns all that each package of the module links, by the package's path within it.
func dependencies(t *testing.T) map[string][]string {
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, module+"...").Output()
	require.NoError(t, err)
	deps := map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(string(out), module, "")) {
		fields := strings.Fields(line)
		deps[fields[0]] = fields[1:]
	}
	require.Contains(t, deps["cli"], "engine")
	return deps
}

func TestImportsGoOneWay(t *testing.T) {
	height := map[string]int{"spider": 1, "scraper": 2, "middleware": 2, "engine": 3, "cli": 4, "cmd": 5}
	// Ready-made spiders and the test kit may need the whole.
	kits := []string{"spider/feed", "spider/paged", "spider/rules", "spider/site", "spider/sitemap", "spider/spidertest"}
	for pkg, deps := range dependencies(t) {
		top, _, _ := strings.Cut(pkg, "/")
		if height[top] == 0 || slices.Contains(kits, pkg) {
			continue
		}
		for _, dep := range deps {
			if depTop, _, _ := strings.Cut(dep, "/"); depTop != top {
				assert.Less(t, height[depTop], height[top], "%s imports %s", pkg, dep)
			}
		}
	}
}

func TestHeavyLibrariesStayInLeafPackages(t *testing.T) {
	deps := dependencies(t)
	for _, heavy := range []string{
		"cockroachdb/pebble", "chromedp", "rueidis", "jackc/pgx", "modernc.org/sqlite", "parquet-go",
		"go-readability",
	} {
		links := func(pkg string) bool {
			return slices.ContainsFunc(deps[pkg], func(dep string) bool { return strings.Contains(dep, heavy) })
		}
		assert.True(t, links("cmd/crawl"), "the command has %s", heavy)
		assert.False(t, links("engine") || links("cli"), "engine or cli links %s", heavy)
	}
}
