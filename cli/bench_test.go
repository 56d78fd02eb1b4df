package cli

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// BenchmarkVersus times what the command does before its first request. No library does either job.
func BenchmarkVersus(b *testing.B) {
	write := func(lines int, format string) string {
		var text []byte
		for i := range lines {
			text = fmt.Appendf(text, format, i)
		}
		path := filepath.Join(b.TempDir(), "input")
		require.NoError(b, os.WriteFile(path, text, 0o600))
		return path
	}
	for i, size := range []string{"small", "large"} {
		scale := 1 + 9*i
		b.Run("settings/"+size+"/trawl", func(b *testing.B) {
			args := []string{"config", "-a", "own=flag", "--config", write(50*scale, "arg.key%d = 'value'\n")}
			for b.Loop() {
				var out bytes.Buffer
				p := process{name: "crawl", args: args, stdout: &out, stderr: io.Discard, interrupted: b.Context()}
				require.Zero(b, p.run(func(a *app) { a.isTool = true }))
				require.Equal(b, 50*scale, bytes.Count(out.Bytes(), []byte("=value")))
			}
		})
		b.Run("urls/"+size+"/trawl", func(b *testing.B) {
			path := write(10_000*scale, "https://shop.test/product/%d\n")
			for b.Loop() {
				a := &app{process: process{interrupted: b.Context()}, list: urlList{name: path}}
				require.NoError(b, a.list.open(a))
				a.list.close()
			}
		})
	}
}
