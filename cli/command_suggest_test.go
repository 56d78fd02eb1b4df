package cli

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/internal/practice"
)

func TestASuggestedSpiderFileRuns(t *testing.T) {
	shop := httptest.NewServer(practice.New())
	t.Cleanup(shop.Close)
	run := func(suggest []string, urls ...string) []string {
		printed := runCLI(t, nil, append([]string{"suggest"}, suggest...)...)
		require.Equal(t, exitOK, printed.code, printed.stderr)
		file := filepath.Join(t.TempDir(), "shop.toml")
		require.NoError(t, os.WriteFile(file, []byte(printed.stdout), 0o600))
		got := runCLI(t, nil, append([]string{"run", file}, urls...)...)
		require.Equal(t, exitOK, got.code, got.stderr)
		return strings.Split(strings.TrimSpace(got.stdout), "\n")
	}

	books := run([]string{shop.URL})
	assert.Len(t, books, 1000)
	assert.Contains(t, books[0], `"price":20.64`)

	other := run([]string{shop.URL + "/book/notes-on-the-marbled-ferry", "--like", "title=Notes on the Marbled Ferry",
		"--like", "price:number=20.64"}, shop.URL+"/book/a-year-with-the-salted-anchor")
	require.Len(t, other, 1)
	assert.Contains(t, other[0], `"title":"A Year with the Salted Anchor","price":25.28`)
}
