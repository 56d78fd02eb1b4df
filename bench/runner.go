package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	python   = "python3" // the one in PATH, which must see Scrapy
	output   = "items.jsonl"
	runLimit = 10 * time.Minute
)

// A runner builds the sides and runs them, in a temporary folder.
type runner struct{ dir string }

func (r runner) binary(source string) string { return filepath.Join(r.dir, filepath.Base(source)) }

// build compiles each program in its own folder, so that the crawl command gets its own module's versions and profile.
func (r runner) build(ctx context.Context, chosen []job) error {
	sources := []string{"meter"}
	for _, j := range chosen {
		for _, s := range j.sides {
			if !s.isPython() && !slices.Contains(sources, s.source) {
				sources = append(sources, s.source)
			}
		}
	}
	for _, source := range sources {
		cmd := exec.CommandContext(ctx, "go", "build", "-C", source, "-o", r.binary(source))
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("build %s (run this in the bench folder): %w\n%s", source, err, out)
		}
	}
	return nil
}

func (s side) isPython() bool { return filepath.Ext(s.source) == ".py" }

func (r runner) command(s side, starts []string) ([]string, error) {
	program := []string{r.binary(s.source)}
	if s.isPython() {
		script, err := filepath.Abs(s.source)
		if err != nil {
			return nil, err
		}
		program = []string{python, script}
	}
	if !s.urlsAsArgs {
		starts = nil
	}
	return slices.Concat(program, s.args, []string{"-O", output}, starts), nil
}

// compare runs the job's sides in turn, each round starting with the next, and checks every run's items.
func (r runner) compare(ctx context.Context, j job, rounds int) (*result, error) {
	served, err := r.start(j)
	if err != nil {
		return nil, err
	}
	defer served.stop()
	want, source := served.items, "the server"
	res := &result{floor: served.floor, subject: j.sides[0].name, runs: map[string]runs{}}
	for round := range rounds {
		for turn := range j.sides {
			s := j.sides[(round+turn)%len(j.sides)]
			cost, got, err := r.measure(ctx, s, served.starts)
			if err == nil && served.check != nil {
				err = served.check()
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", s.name, err)
			}
			if want == nil {
				want, source = got, s.name
			}
			if err := got.match(want); err != nil {
				return nil, fmt.Errorf("%s against %s: %w", s.name, source, err)
			}
			res.runs[s.name] = append(res.runs[s.name], cost)
		}
	}
	res.pages = len(want)
	return res, nil
}

func (r runner) start(j job) (*sites, error) {
	dir, err := os.MkdirTemp(r.dir, j.name)
	if err != nil {
		return nil, err
	}
	return j.serve(dir)
}

// measure runs a side once, in an empty folder and without any of the user's CRAWL_ settings.
func (r runner) measure(ctx context.Context, s side, starts []string) (cost, items, error) {
	var c cost
	command, err := r.command(s, starts)
	if err != nil {
		return c, nil, err
	}
	dir, err := os.MkdirTemp(r.dir, "run")
	if err != nil {
		return c, nil, err
	}
	defer os.RemoveAll(dir)
	ctx, cancel := context.WithTimeout(ctx, runLimit)
	defer cancel()

	var log bytes.Buffer
	cmd := exec.CommandContext(ctx, r.binary("meter"), command...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = dir, strings.NewReader(strings.Join(starts, "\n")), &log
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(v string) bool { return strings.HasPrefix(v, "CRAWL_") })
	cmd.Env = append(cmd.Env, s.env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // to end the meter and the side together
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	reading, err := cmd.Output()
	if err != nil {
		return c, nil, fmt.Errorf("%w; its output ends:\n%s", err, log.Bytes()[max(0, log.Len()-2000):])
	}
	if _, err := fmt.Sscan(string(reading), &c.wall, &c.cpu, &c.peakKiB); err != nil {
		return c, nil, fmt.Errorf("read the meter: %w", err)
	}
	file, err := os.Open(filepath.Join(dir, output))
	if err != nil {
		return c, nil, err
	}
	defer file.Close()
	got, err := readItems(file)
	return c, got, err
}

// serve keeps a job's sites up until ctx ends, and prints how to run each side on them.
func (r runner) serve(ctx context.Context, j job) error {
	served, err := r.start(j)
	if err != nil {
		return err
	}
	defer served.stop()
	list := filepath.Join(r.dir, "starts.txt")
	if err := os.WriteFile(list, []byte(strings.Join(served.starts, "\n")+"\n"), 0o600); err != nil {
		return err
	}
	for _, s := range j.sides {
		command, err := r.command(s, served.starts)
		if err != nil {
			return err
		}
		fmt.Printf("env '%s' < %s\n", strings.Join(slices.Concat(s.env, command), "' '"), list)
	}
	fmt.Println("Serving until Ctrl-C.")
	<-ctx.Done()
	return nil
}
