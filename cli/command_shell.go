package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/spider"
)

const shellHelp = `SELECTOR           the text of each match: CSS, CSS::attr(name), //xpath, re:PATTERN or json:PATH
markup SELECTOR    the HTML of each match
links [SELECTOR]   the links, as a spider would follow them
headers            the status and headers
fetch URL|FILE     go to another page; a URL that starts with / is on this page's site
quit`

func (a *app) shellCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "shell URL|FILE",
		Short: "Try selectors on a page",
		Long:  "Try selectors on a page. Each line that you type is one of:\n\n" + shellHelp,
		Args:  cobra.ExactArgs(1),
	}
	as := spiderFlag(cmd)
	return a.withSettings(cmd, append(a.pageSettings(), "arg"), func(args []string) error {
		if *as == "" && a.sources["arg"] != fromFlag && exists(args[0]) {
			*as = "none" // a saved page needs no log-in, and may be all that there is offline
		}
		return a.browse(*as, args[0], func(get getter) error {
			sh := &shell{get: get, out: a.out}
			if err := sh.open(args[0]); err != nil {
				return err
			}
			var failed int64
			for line, err := range a.typedLines() {
				if err != nil {
					return fmt.Errorf("standard input: %w", err)
				} else if line == "quit" || line == "exit" {
					break
				}
				if err := sh.do(line); err != nil {
					failed++
					fmt.Fprintln(a.console, "error:", oneLine(weburl.HideSecrets(err.Error())))
				}
			}
			if failed > 0 && terminalOf(a.stdin) == nil { // no person has seen them
				return fmt.Errorf("%s of the input failed", quantity(failed, "line"))
			}
			return nil
		})
	})
}

// typedLines reads standard input, with a prompt, editing and history on a terminal.
func (a *app) typedLines() iter.Seq2[string, error] {
	scanner := bufio.NewScanner(a.stdin)
	next := func() (string, bool) { more := scanner.Scan(); return scanner.Text(), more }
	if keyboard := terminalOf(a.stdin); keyboard != nil && a.console.terminal != nil {
		fmt.Fprintln(a.console, "Type a selector, or help.")
		editor := term.NewTerminal(struct {
			io.Reader
			io.Writer
		}{keyboard, a.console}, "> ")
		next = func() (string, bool) {
			cooked, err := term.MakeRaw(int(keyboard.Fd()))
			if err != nil {
				return "", false
			}
			line, err := editor.ReadLine()
			return line, errors.Join(err, term.Restore(int(keyboard.Fd()), cooked)) == nil
		}
	}
	return func(yield func(string, error) bool) {
		for line, more := next(); more; line, more = next() {
			if !yield(strings.TrimSpace(line), nil) {
				return
			}
		}
		if scanner.Err() != nil {
			yield("", scanner.Err())
		}
	}
}

type shell struct {
	get  getter
	out  io.Writer
	page *spider.Response
}

func (sh *shell) open(target string) error {
	page, err := savedPage(target)
	if err != nil {
		if regexp.MustCompile(`(?i)^[^/]*\.(x?html?|xml|json)$`).MatchString(target) {
			return usage(err) // no host ends so
		}
		if sh.page != nil && strings.HasPrefix(target, "/") {
			if target, err = sh.page.Resolve(target); err != nil {
				return err
			}
		}
		if page, err = sh.get(target); page == nil {
			return err
		}
	}
	sh.page = page
	fmt.Fprintln(sh.out, page.Status, page.Request)
	return nil
}

func savedPage(path string) (*spider.Response, error) {
	body, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	// Without the charset that the table adds: a saved page names its own.
	kind, _, _ := strings.Cut(mime.TypeByExtension(filepath.Ext(path)), ";")
	req := &spider.Request{URL: "http://saved.invalid/" + filepath.Base(path)}
	header := http.Header{"Content-Type": {kind}}
	return &spider.Response{Request: req, URL: req.URL, Status: http.StatusOK, Header: header, Body: body}, nil
}

func (sh *shell) do(line string) error {
	word, rest, _ := strings.Cut(line, " ")
	rest = strings.TrimSpace(rest)
	switch word {
	case "":
		return nil
	case "help", "?":
		fmt.Fprintln(sh.out, shellHelp)
		return nil
	case "fetch":
		return sh.open(rest)
	case "headers":
		return printHeaders(sh.out, sh.page)
	case "links":
		return sh.show(rest, func(selector string) []string { return slices.Collect(sh.page.Links(selector)) })
	case "markup":
		return sh.show(rest, func(selector string) (all []string) {
			for match := range sh.page.CSS(selector) {
				all = append(all, match.HTML())
			}
			return all
		})
	default:
		return sh.show(line, sh.page.Texts)
	}
}

func (sh *shell) show(selector string, find func(selector string) []string) error {
	if strings.HasPrefix(strings.TrimLeft(selector, "(."), "/") {
		selector = "xpath:" + selector
	}
	var found []string
	// Outside a callback, an invalid selector panics with its error.
	if err := scraper.Try(func() error { found = find(selector); return nil }); err != nil {
		return cmp.Or(errors.Unwrap(err), err)
	}
	for _, text := range found {
		fmt.Fprintln(sh.out, oneLine(strings.ReplaceAll(text, "\n", " ")))
	}
	fmt.Fprintf(sh.out, "(%s)\n", quantity(int64(len(found)), "match"))
	return nil
}
