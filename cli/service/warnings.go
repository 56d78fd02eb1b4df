package service

import (
	"fmt"
	"math"
	"slices"

	"github.com/trawl/trawl/scraper/fill"
)

// A Warning says why the items of a job that has ended may not be what its user expects.
type Warning struct {
	Kind    string `json:"kind"` // lost_pages, lost_items, field_stopped or few_items
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
}

// A Run is a job that has ended, as later ones are compared with it.
type Run struct {
	Summary
	Fill []fill.Rate `json:"fill,omitempty"`
}

const (
	// comparedRuns is how many earlier runs say what is usual.
	comparedRuns = 10
	// byChance is the likelihood above which a field's gaps are no news, as those of a rare field in a few items.
	byChance = 0.05
)

// earlierRuns returns the last runs before j that gave items: of its schedule, or else of the jobs with its name.
func (s *Service) earlierRuns(j *job) (runs []Run) {
	own := j.standing()
	counts := func(other *Summary) bool {
		return len(runs) < comparedRuns && other.ID != own.ID && other.State == Finished
	}
	if plan := s.scheduleByID(own.Schedule); plan != nil {
		for _, run := range slices.Backward(plan.Runs) {
			if counts(&run.Summary) && len(run.Fill) > 0 {
				runs = append(runs, run)
			}
		}
		return runs
	}
	for i := len(s.jobs) - 1; own.Name != "" && i >= 0; i-- {
		if other := s.jobs[i].standing(); other.Name == own.Name && other.URL == own.URL && counts(other) {
			if r, err := s.recordOf(s.jobs[i]); err == nil && len(r.Job.Fill) > 0 {
				runs = append(runs, Run{r.Job.Summary, r.Job.Fill})
			}
		}
	}
	return runs
}

func warningsOf(job *Job, earlier []Run) (warnings []Warning) {
	warn := func(kind, field, format string, args ...any) {
		warnings = append(warnings, Warning{kind, field, fmt.Sprintf(format, args...)})
	}
	if job.Lost > 0 {
		warn("lost_pages", "", "the job lost %d of its requests", job.Lost)
	}
	if lost := job.Stats.LostItems.Total(); lost > 0 {
		warn("lost_items", "", "the job lost %d of its items", lost)
	}
	if job.State == Stopped || len(earlier) == 0 {
		return warnings
	}
	var seen int64
	for _, run := range earlier {
		seen += itemsIn(run.Fill)
	}
	if now, usual := itemsIn(job.Fill), seen/int64(len(earlier)); 2*now < usual {
		warn("few_items", "", "the job found %d items, and earlier runs about %d", now, usual)
	}
	for _, usual := range pooled(earlier) {
		now := rateIn(job.Fill, usual)
		if now.Share() < usual.Share()/2 && math.Pow(1-usual.Share(), float64(now.Items-now.Filled)) < byChance {
			warn("field_stopped", now.Field, "%s is filled in %s of the items, and was in %s",
				now.Field, now.Percent(), usual.Percent())
		}
	}
	return warnings
}

// itemsIn returns how many items the rates are of.
func itemsIn(rates []fill.Rate) (items int64) {
	for i, rate := range rates {
		if i == 0 || rate.Type != rates[i-1].Type {
			items += rate.Items
		}
	}
	return items
}

// rateIn returns the rate of a field. One that no item has any longer is filled in none.
func rateIn(rates []fill.Rate, of fill.Rate) fill.Rate {
	found := fill.Rate{Type: of.Type, Field: of.Field}
	for _, rate := range rates {
		if rate.Type == of.Type {
			if found.Items = rate.Items; rate.Field == of.Field {
				return rate
			}
		}
	}
	return found
}

// pooled returns the rate of each field over all the runs.
func pooled(runs []Run) (sums []fill.Rate) {
	for _, run := range runs {
		for _, rate := range run.Fill {
			if !slices.ContainsFunc(sums, func(r fill.Rate) bool { return r.Type == rate.Type && r.Field == rate.Field }) {
				sums = append(sums, fill.Rate{Type: rate.Type, Field: rate.Field})
			}
		}
	}
	for i := range sums {
		for _, run := range runs {
			rate := rateIn(run.Fill, sums[i])
			sums[i].Filled, sums[i].Items = sums[i].Filled+rate.Filled, sums[i].Items+rate.Items
		}
	}
	return sums
}
