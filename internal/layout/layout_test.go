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

var heights = map[string]int{"spider": 1, "scraper": 2, "middleware": 2, "engine": 3, "cli": 4, "cmd": 5}

// list returns the packages in some fields of "go list", such as .Deps, for each package by its path in the module.
func list(t *testing.T, fields ...string) map[string][]string {
	format := "{{.ImportPath}}"
	for _, field := range fields {
		format += " {{join " + field + ` " "}}`
	}
	out, err := exec.Command("go", "list", "-f", format, module+"...").Output()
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
	// Ready-made spiders and the test kit may need the whole.
	kits := []string{"spider/check", "spider/feed", "spider/paged", "spider/rules", "spider/site", "spider/sitemap", "spider/spidertest"}
	for pkg, deps := range list(t, ".Deps") {
		top, isFloor := floorOf(pkg)
		if !isFloor || slices.Contains(kits, pkg) {
			continue
		}
		for _, dep := range deps {
			if depTop, _ := floorOf(dep); depTop != top {
				assert.Less(t, heights[depTop], heights[top], "%s imports %s", pkg, dep)
			}
		}
	}
}

func TestHeavyLibrariesStayInLeafPackages(t *testing.T) {
	deps := list(t, ".Deps")
	for _, heavy := range []string{
		"cockroachdb/pebble", "chromedp", "rueidis", "jackc/pgx", "modernc.org/sqlite", "parquet-go",
		"minio-go", "modelcontextprotocol", "go-pdfium", "wazero",
	} {
		links := func(pkg string) bool {
			return slices.ContainsFunc(deps[pkg], func(dep string) bool { return strings.Contains(dep, heavy) })
		}
		assert.True(t, links("cmd/crawl"), "the command has %s", heavy)
		assert.False(t, links("engine") || links("cli"), "engine or cli links %s", heavy)
	}
}

// floorOf returns the top folder of a package, and whether that is one of the five that make the product.
func floorOf(pkg string) (floor string, ok bool) {
	floor, _, _ = strings.Cut(pkg, "/")
	return floor, heights[floor] > 0
}

func isTestKit(pkg string) bool { return strings.HasPrefix(pkg, "internal/testkit/") }

func TestTheTopInternalImportsNoFloor(t *testing.T) {
	for pkg, deps := range list(t, ".Deps") {
		for _, dep := range deps {
			_, isFloor := floorOf(dep)
			assert.False(t, strings.HasPrefix(pkg, "internal/") && isFloor, "%s imports %s", pkg, dep)
		}
	}
}

func TestAPrivatePackageLiesUnderItsOnlyUser(t *testing.T) {
	packages := list(t, ".Imports", ".TestImports", ".XTestImports")
	for shared := range packages {
		if !strings.HasPrefix(shared, "internal/") || shared == "internal/layout" || isTestKit(shared) {
			continue
		}
		floors := map[string]bool{}
		for pkg, imports := range packages {
			if floor, ok := floorOf(pkg); ok && slices.Contains(imports, shared) {
				floors[floor] = true
			}
		}
		assert.Greater(t, len(floors), 1, "move %s under its only user: %v", shared, floors)
	}
}

func TestTheCommandLinksNoTestHelper(t *testing.T) {
	for _, dep := range list(t, ".Deps")["cmd/crawl"] {
		assert.False(t, isTestKit(dep) || dep == "testing", "cmd/crawl links %s", dep)
	}
}

func TestOnlyTheCommandHandlesSignals(t *testing.T) {
	for pkg, imports := range list(t, ".Imports") {
		if floor, ok := floorOf(pkg); ok && floor != "cli" {
			assert.NotContains(t, imports, "os/signal", pkg)
		}
	}
}
