// Check compares "crawl check" with lychee on the four manuals, served on loopback: their times, and the links that
// only one of them finds broken. Both leave other sites alone.
//
// lychee cannot crawl, so it is given the URLs of the pages that Trawl has found, with its pause between requests
// turned off. It is also timed on the same pages as files, with no HTTP at all.
//
//	go run ./check -lychee DIR/bin/lychee    # micromamba create -p DIR -c conda-forge lychee
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/trawl/trawl/internal/testkit/docsites"
)

func main() {
	b := bench{}
	flag.StringVar(&b.lychee, "lychee", "lychee", "the lychee command")
	flag.StringVar(&b.crawl, "crawl", "", "the crawl command; by default it is built")
	flag.IntVar(&b.runs, "runs", 5, "runs of each side, of which the median counts")
	flag.Parse()
	if err := b.run(); err != nil {
		log.Fatal(err)
	}
}

type bench struct {
	lychee, crawl, dir string
	runs               int
	environ            []string
}

func (b *bench) run() (err error) {
	if b.dir, err = os.MkdirTemp("", "check"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if b.crawl == "" {
		b.crawl = filepath.Join(b.dir, "crawl")
		if out, err := exec.Command("go", "-C", "..", "build", "-o", b.crawl, "./cmd/crawl").CombinedOutput(); err != nil {
			return fmt.Errorf("build the command: %w: %s", err, out)
		}
	}
	// A request for any other site would end here.
	fence := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		log.Printf("a side has tried to reach %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	defer fence.Close()
	b.environ = []string{"HTTP_PROXY=" + fence.URL, "HTTPS_PROXY=" + fence.URL, "NO_PROXY=127.0.0.1"}

	starts, stop, err := docsites.Serve(b.dir, docsites.All()...)
	if err != nil {
		return err
	}
	defer stop()
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "manual\tpages\tbroken: both\tTrawl only\tlychee only\tTrawl (CPU)\tlychee (CPU)\tratio\tlychee on files (CPU)\tratio")
	for i, site := range docsites.All() {
		row, err := b.compare(site, starts[i])
		if err != nil {
			return fmt.Errorf("%s: %w", site.Package, err)
		}
		fmt.Fprintln(table, row)
	}
	return table.Flush()
}

func (b *bench) compare(site docsites.Site, start string) (row string, err error) {
	root := strings.TrimSuffix(start, "index.html")
	all, _, err := b.time([]string{b.crawl, "check", start, "--internal", "--all", "-q"})
	if err != nil {
		return "", err
	}
	sources, ours, err := readRows(all)
	if err != nil {
		return "", err
	}
	urls, files := filepath.Join(b.dir, "urls"), filepath.Join(b.dir, "files")
	list := strings.Join(sources, "\n")
	asFiles := regexp.MustCompile(`(?m)\?.*$`).ReplaceAllString(strings.ReplaceAll(list, root, site.Root+"/"), "")
	if err := errors.Join(os.WriteFile(urls, []byte(list), 0o600), os.WriteFile(files, []byte(asFiles), 0o600)); err != nil {
		return "", err
	}
	lychee := []string{b.lychee, "--no-progress", "--format", "json", "--include-fragments"}
	sides := [][]string{
		{b.crawl, "check", start, "--internal", "-q"},
		slices.Concat(lychee, []string{
			"--files-from", urls, "--exclude", ".", "--include", "^" + regexp.QuoteMeta(root), "--host-request-interval", "0s",
		}),
		slices.Concat(lychee, []string{"--files-from", files, "--offline", "--root-dir", site.Root}),
	}
	var outputs [3][]byte
	var costs [3][]cost
	for range b.runs {
		for i, side := range sides {
			var c cost
			if outputs[i], c, err = b.time(side); err != nil {
				return "", err
			}
			costs[i] = append(costs[i], c)
		}
	}
	theirs, err := readLychee(outputs[1])
	if err != nil {
		return "", err
	}
	onlyOurs, onlyTheirs := difference("Trawl", root, ours, theirs), difference("lychee", root, theirs, ours)
	trawl, peer, offline := median(costs[0]), median(costs[1]), median(costs[2])
	return fmt.Sprintf("%s\t%d\t%d\t%d\t%d\t%s\t%s\t%.1fx\t%s\t%.1fx", site.Package, len(sources), len(ours)-onlyOurs,
		onlyOurs, onlyTheirs, trawl, peer, peer.wall.Seconds()/trawl.wall.Seconds(),
		offline, offline.wall.Seconds()/trawl.wall.Seconds()), nil
}

type cost struct{ wall, cpu time.Duration }

func (c cost) String() string { return fmt.Sprintf("%.2f s (%.2f)", c.wall.Seconds(), c.cpu.Seconds()) }

func median(costs []cost) cost {
	slices.SortFunc(costs, func(a, b cost) int { return int(a.wall - b.wall) })
	return costs[len(costs)/2]
}

// time runs a side. Broken links are exit 2 to lychee, and 3 to Trawl.
func (b *bench) time(args []string) (stdout []byte, c cost, err error) {
	var stderr bytes.Buffer
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = b.dir, b.environ, &stderr
	began := time.Now()
	stdout, err = cmd.Output()
	if code := cmd.ProcessState.ExitCode(); err != nil && (code < 2 || code > 3 || len(stdout) == 0) {
		return nil, c, fmt.Errorf("%s: %w: %s", args[0], err, &stderr)
	}
	return stdout, cost{time.Since(began), cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()}, nil
}

// findings are the problem of each broken link, by its source and target.
type findings map[[2]string]string

func readRows(lines []byte) (sources []string, broken findings, err error) {
	broken, pages := findings{}, map[string]bool{}
	for line := range bytes.Lines(lines) {
		var row struct{ Source, Target, Problem string }
		if err := json.Unmarshal(line, &row); err != nil {
			return nil, nil, err
		}
		if pages[row.Source] = true; strings.HasPrefix(row.Problem, "broken") {
			broken[[2]string{row.Source, row.Target}] = row.Problem
		}
	}
	return slices.Sorted(maps.Keys(pages)), broken, nil
}

func readLychee(report []byte) (findings, error) {
	var parsed struct {
		Errors map[string][]struct {
			URL    string
			Status struct{ Text string }
		} `json:"error_map"`
	}
	err := json.Unmarshal(report, &parsed)
	broken := findings{}
	for source, links := range parsed.Errors {
		for _, link := range links {
			broken[[2]string{source, link.URL}] = link.Status.Text
		}
	}
	return broken, err
}

// difference prints and counts the findings that others lacks.
func difference(side, root string, own, others findings) int {
	var lines []string
	for link, problem := range own {
		if _, shared := others[link]; !shared {
			lines = append(lines, strings.ReplaceAll(fmt.Sprintf("only %s: %s -> %s: %s", side, link[0], link[1], problem), root, "/"))
		}
	}
	slices.Sort(lines)
	for _, line := range lines {
		fmt.Println(line)
	}
	return len(lines)
}
