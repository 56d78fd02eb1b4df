//go:build unix

package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/internal/practice"
	"github.com/trawl/trawl/internal/testkit/redistest"
	"github.com/trawl/trawl/internal/testkit/testenv"
)

var (
	codeBlock = regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```$")
	fileName  = regexp.MustCompile(`^# (\S+\.toml)\n`)
	loopback  = regexp.MustCompile(`127\.0\.0\.1:\d+`)
	example   = regexp.MustCompile(`examples/\w+/main\.go`)
	comment   = regexp.MustCompile(`(?m)(^|\s)//.*`)
)

// TestGuides follows each guide in an empty folder. It saves the toml blocks that begin with a file's name, and runs
// the sh blocks as one script, which must succeed and print just what the text blocks show.
func TestGuides(t *testing.T) {
	t.Parallel()
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	guides, err := filepath.Glob(filepath.Join(root, "docs/guides/*.md"))
	require.NoError(t, err)
	require.NotEmpty(t, guides)

	shop := httptest.NewServer(practice.New())
	t.Cleanup(shop.Close)
	bin, crawl := t.TempDir(), crawlCommand()
	require.NoError(t, os.Symlink(crawl.Path, filepath.Join(bin, "crawl")))
	env := append(crawl.Env, "PATH="+bin+":"+os.Getenv("PATH"), "CHECKOUT="+root, "LC_ALL=C.UTF-8")

	for _, path := range guides {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			dir, script, want := t.TempDir(), `go() { command go -C "$CHECKOUT" "$@"; }`+"\n", ""
			for _, block := range codeBlock.FindAllStringSubmatch(withOwnPorts(t, readText(t, path), shop), -1) {
				switch kind, code := block[1], block[2]; {
				case kind == "sh":
					script += code
				case kind == "text":
					want += code
				case kind == "toml" && fileName.MatchString(code):
					require.NoError(t, os.WriteFile(filepath.Join(dir, fileName.FindStringSubmatch(code)[1]), []byte(code), 0o666))
				}
			}
			for word, program := range map[string]string{"jq": "jq", "curl": "curl", "--render": "chromium"} {
				if strings.Contains(script, word) {
					testenv.Program(t, program, program)
				}
			}
			require.NotEmpty(t, want, "a guide shows what its commands print")
			assert.Equal(t, want, runScript(t, script, dir, env))
		})
	}
}

// withOwnPorts replaces each address in a guide with that of the shop, of a new Redis or of a free port.
func withOwnPorts(t *testing.T, guide string, shop *httptest.Server) string {
	own := map[string]string{"127.0.0.1:8471": shop.Listener.Addr().String()}
	return loopback.ReplaceAllStringFunc(guide, func(address string) string {
		switch {
		case own[address] != "":
		case address == "127.0.0.1:6379":
			own[address] = redistest.Start(t).Addr
		default:
			own[address] = fmt.Sprint("127.0.0.1:", testenv.FreePort(t))
		}
		return own[address]
	})
}

// runScript returns the script's standard output, and ends whatever it has left in the background.
func runScript(t *testing.T, script, dir string, env []string) string {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	var stdout, stderr bytes.Buffer
	// The trap signals the script's own process group, and Run then waits until its members have closed the output.
	bash := exec.CommandContext(ctx, "bash", "-euc", `trap 'trap "" TERM; kill 0' EXIT`+"\n"+script)
	bash.Dir, bash.Env, bash.Stdout, bash.Stderr = dir, env, &stdout, &stderr
	bash.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	bash.Cancel = func() error { return syscall.Kill(-bash.Process.Pid, syscall.SIGKILL) }
	bash.WaitDelay = time.Minute
	require.NoError(t, bash.Run(), "%s%s", &stdout, &stderr)
	return strings.ReplaceAll(stdout.String(), "\r\n", "\n")
}

func TestGoInTheGuidesComesFromTheirExamples(t *testing.T) {
	t.Parallel()
	code := func(text string) string { return strings.Join(strings.Fields(comment.ReplaceAllString(text, "")), " ") }
	for _, path := range []string{"../../docs/tutorial.md", "../../docs/guides/embed.md"} {
		page := readText(t, path)
		program := code(readText(t, "../../"+example.FindString(page)))
		for _, block := range codeBlock.FindAllStringSubmatch(page, -1) {
			if block[1] == "go" {
				for paragraph := range strings.SplitSeq(block[2], "\n\n") {
					assert.Contains(t, program, code(paragraph), path)
				}
			}
		}
	}
}

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}
