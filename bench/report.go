package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"
)

// A cost is what one run of a side took.
type cost struct {
	wall, cpu time.Duration
	peakKiB   int64
}

// runs are a side's costs, one for each round.
type runs []cost

func (rs runs) sorted(figure func(cost) float64) []float64 {
	figures := make([]float64, len(rs))
	for i, c := range rs {
		figures[i] = figure(c)
	}
	slices.Sort(figures)
	return figures
}

func (rs runs) median(figure func(cost) float64) float64 {
	figures := rs.sorted(figure)
	return (figures[(len(rs)-1)/2] + figures[len(rs)/2]) / 2
}

func wall(c cost) float64   { return c.wall.Seconds() }
func cpu(c cost) float64    { return c.cpu.Seconds() }
func memory(c cost) float64 { return float64(c.peakKiB) / 1024 }

// A result is a job whose every run gave the right items.
type result struct {
	pages   int
	floor   time.Duration
	subject string // the side that the others are compared with
	runs    map[string]runs
}

// ratio returns how many times the subject's figure another side's is.
func (r *result) ratio(other string, figure func(cost) float64) float64 {
	return r.runs[other].median(figure) / r.runs[r.subject].median(figure)
}

func (r *result) print(w io.Writer, j job) {
	fmt.Fprintf(w, "  %d items, the same in every run; ratios are to %s\n", r.pages, r.subject)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "side\twall s\trange\tCPU s\tpeak MiB\tpages/CPU s\twall\tCPU\tmemory\t")
	for _, s := range j.sides {
		rs := r.runs[s.name]
		walls := rs.sorted(wall)
		fmt.Fprintf(table, "%s\t%.2f\t%.2f-%.2f\t%.2f\t%.0f\t%.0f\t%.2fx\t%.2fx\t%.2fx\t\n",
			s.name, rs.median(wall), walls[0], walls[len(walls)-1], rs.median(cpu), rs.median(memory),
			float64(r.pages)/rs.median(cpu), r.ratio(s.name, wall), r.ratio(s.name, cpu), r.ratio(s.name, memory))
	}
	table.Flush()
	for _, t := range j.targets {
		if t.peer != "" && r.runs[t.peer] == nil {
			continue // -sides has left it out
		}
		verdict := "MISSED"
		finding, met := t.judge(r)
		if met {
			verdict = "met"
		}
		fmt.Fprintf(w, "  %s: %s\n", verdict, finding)
	}
}

// A target is what the project aims at for a job's first side.
type target struct {
	peer  string // the other side that it needs, if any
	judge func(*result) (finding string, met bool)
}

func fasterThan(peer string, times float64) target { return ahead(peer, "speed", wall, times) }

func cheaperThan(peer string, times float64) target {
	return ahead(peer, "pages for each CPU second", cpu, times)
}

func ahead(peer, in string, figure func(cost) float64, times float64) target {
	return target{peer, func(r *result) (string, bool) {
		got := r.ratio(peer, figure)
		return fmt.Sprintf("%.2fx %s's %s (target %gx)", got, peer, in, times), got >= times
	}}
}

func slowerByAtMost(peer string, percent float64) target {
	return target{peer, func(r *result) (string, bool) {
		got := 100 * (1/r.ratio(peer, wall) - 1)
		return fmt.Sprintf("%+.0f%% on %s's time (target %+g%%)", got, peer, percent), got <= percent
	}}
}

func memoryTarget() target {
	const mib = 150.0
	return target{judge: func(r *result) (string, bool) {
		got := slices.Max(r.runs[r.subject].sorted(memory))
		return fmt.Sprintf("%.0f MiB in the worst round (target %g)", got, mib), got <= mib
	}}
}

func shareOfLimit(percent float64) target {
	return target{judge: func(r *result) (string, bool) {
		got := 100 * r.floor.Seconds() / r.runs[r.subject].median(wall)
		return fmt.Sprintf("%.1f%% of the speed that the limits allow, which is %.2f s (target %.1f%%)",
			got, r.floor.Seconds(), percent), got >= percent
	}}
}
