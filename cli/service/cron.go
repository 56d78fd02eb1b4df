package service

import (
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"
)

// A cronSchedule is the times that a cron expression names in a time zone.
type cronSchedule struct {
	cron   cron.Schedule
	zone   *time.Location
	hourly bool // it names every hour, or no hour at all
}

func newCronSchedule(expression, timezone string) (cronSchedule, error) {
	zone, err := time.LoadLocation(timezone)
	if err != nil || zone == time.Local {
		return cronSchedule{}, invalid("timezone", "there is no time zone %q; give one such as Europe/Berlin", clip(timezone))
	}
	if strings.Contains(expression, "TZ=") {
		return cronSchedule{}, invalid("cron", "give the time zone as timezone, not within cron")
	}
	// A day of the month and one of the week are alternatives, as in a crontab.
	const crontab = cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor | cron.DowOrDom |
		cron.StepWildcard | cron.LenientSteps
	parsed, err := cron.MustNewParser(crontab).Parse(strings.TrimSpace(expression))
	if err != nil {
		return cronSchedule{}, invalid("cron", `cron: %w; give minute, hour, day, month and weekday, as in "0 3 * * *"`, err)
	}
	t := cronSchedule{cron: parsed, zone: zone, hourly: true}
	if spec, ok := parsed.(*cron.SpecSchedule); ok {
		const allHours = 1<<24 - 1
		spec.Location, t.hourly = zone, spec.Hour&allHours == allHours
	}
	if t.next(time.Now()).IsZero() {
		return t, invalid("cron", "cron %q names no day that exists", expression)
	}
	return t, nil
}

// next returns the first time after a moment. A time of day that the clocks skip is taken as much later as they
// jump, and one that they repeat only the first time. What runs every hour also runs in the repeated one.
func (t cronSchedule) next(after time.Time) time.Time {
	next := t.cron.Next(after.In(t.zone))
	for !t.hourly && isRepeat(next) {
		next = t.cron.Next(next)
	}
	return next.UTC()
}

// isRepeat reports whether the clocks of t's zone have shown its time before.
func isRepeat(t time.Time) bool {
	change, _ := t.ZoneBounds()
	_, before := change.Add(-time.Second).Zone()
	_, after := t.Zone()
	return !change.IsZero() && t.Sub(change) < time.Duration(before-after)*time.Second
}
