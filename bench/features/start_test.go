package features

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// BenchmarkStart is the fixed cost of a crawl: that of one page.
func BenchmarkStart(b *testing.B) {
	sides := buildSides(b)
	b.Run("css", func(b *testing.B) { (&rig{sides: sides}).compare(b, 1) })
	b.Run("in-disk", func(b *testing.B) { (&rig{feature: feature{frontier: "disk"}, sides: sides}).compare(b, 1) })
}

// BenchmarkRebuild is go build after a one-line edit: of a new project, of a spider without extras, of a program that
// links the libraries of most of those extras, and of a Colly program.
func BenchmarkRebuild(b *testing.B) {
	project := filepath.Join(b.TempDir(), "books")
	timed(b, exec.Command(build(b, "../../cmd/crawl"), "new", project, "--framework", "../.."))
	for _, program := range []struct{ name, dir, linkFlags string }{
		{"project", project, ""}, {"project-as-go-run", project, "-s -w"},
		{"no-extras", "../../examples/rules", ""}, {"library", "library", ""}, {"colly", "../sides/colly", ""},
	} {
		b.Run(program.name, func(b *testing.B) {
			rebuild := editor(b, program.dir, program.linkFlags)
			rebuild()
			for b.Loop() {
				rebuild()
			}
		})
	}
}

// editor returns a function that builds the program in dir as if its main.go had a new line.
func editor(b *testing.B, dir, linkFlags string) (rebuild func()) {
	main, err := filepath.Abs(filepath.Join(dir, "main.go"))
	require.NoError(b, err)
	source, err := os.ReadFile(main)
	require.NoError(b, err)
	scratch := b.TempDir()
	edited, overlay := filepath.Join(scratch, "main.go"), filepath.Join(scratch, "overlay.json")
	mapping, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{main: edited}})
	require.NoError(b, err)
	require.NoError(b, os.WriteFile(overlay, mapping, 0o600))
	return func() {
		require.NoError(b, os.WriteFile(edited, fmt.Appendf(source, "func init() { println(%q) }\n", rand.Text()), 0o600))
		timed(b, exec.Command("go", "build", "-C", dir, "-overlay", overlay, "-ldflags", linkFlags,
			"-o", filepath.Join(scratch, "program")))
	}
}
