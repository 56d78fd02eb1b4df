// Bench times Trawl against other crawlers, and against what its limits allow. README.md gives the method.
//
//	go run . [flags] [JOB...]
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

func main() {
	rounds := flag.Int("rounds", 5, "how often each side runs")
	only := flag.String("sides", "", "run only these sides, such as `trawl,colly`")
	serve := flag.Bool("serve", false, "only serve the job's sites and print its commands, to run or profile by hand")
	flag.Usage = usage
	flag.Parse()
	chosen, err := choose(flag.Args(), *only)
	if err == nil && *rounds < 1 {
		err = fmt.Errorf("-rounds is %d; it must be at least 1", *rounds)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	if err := run(chosen, *rounds, *serve); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func usage() {
	fmt.Fprint(os.Stderr, "usage: go run . [flags] [JOB...]\n\nJobs (all by default):\n")
	for _, j := range jobs() {
		fmt.Fprintf(os.Stderr, "  %-8s %s\n", j.name, j.about)
	}
	fmt.Fprint(os.Stderr, "\nFlags:\n")
	flag.PrintDefaults()
}

// choose returns the named jobs, or all, with the sides in a comma-separated list, or all.
func choose(names []string, sides string) ([]job, error) {
	all := jobs()
	var chosen []job
	for _, name := range names {
		i := slices.IndexFunc(all, func(j job) bool { return j.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no job %q; -h lists them, and flags go first", name)
		}
		chosen = append(chosen, all[i])
	}
	if len(names) == 0 {
		chosen = all
	}
	if sides == "" {
		return chosen, nil
	}
	for i := range chosen {
		j := &chosen[i]
		subject := j.sides[0].name
		j.sides = slices.DeleteFunc(slices.Clone(j.sides), func(s side) bool {
			return !slices.Contains(strings.Split(sides, ","), s.name)
		})
		if len(j.sides) == 0 {
			return nil, fmt.Errorf("job %s has none of the sides %s", j.name, sides)
		}
		if j.sides[0].name != subject {
			j.targets = nil
		}
	}
	return chosen, nil
}

func run(chosen []job, rounds int, serveOnly bool) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "trawl-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	r := runner{dir: dir}
	if err := r.build(ctx, chosen); err != nil {
		return err
	}
	if serveOnly {
		return r.serve(ctx, chosen[0])
	}

	fmt.Printf("%s on %d cores; medians of %d rounds\n", runtime.Version(), runtime.NumCPU(), rounds)
	var failed []string
	for _, j := range chosen {
		fmt.Printf("\n%s: %s\n", j.name, j.about)
		result, err := r.compare(ctx, j, rounds)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil {
			fmt.Println("  FAILED:", err)
			failed = append(failed, j.name)
			continue
		}
		result.print(os.Stdout, j)
	}
	if failed != nil {
		return fmt.Errorf("no result for %s", strings.Join(failed, ", "))
	}
	return nil
}
