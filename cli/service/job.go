package service

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/scraper/fill"
	"github.com/trawl/trawl/spider"
)

// A State is where a job stands.
type State string

// The states. The last three are ends.
const (
	Queued   State = "queued"
	Running  State = "running"
	Paused   State = "paused"
	Finished State = "finished" // no work is left, or a limit is reached
	Failed   State = "failed"   // it could not go on, no page succeeded, or a check failed
	Stopped  State = "stopped"
)

func states() []State { return []State{Queued, Running, Paused, Finished, Failed, Stopped} }

func (s State) isEnd() bool { return s == Finished || s == Failed || s == Stopped }

// Counts are a job's stats in brief.
type Counts struct {
	Pages    int64 `json:"pages"`
	Items    int64 `json:"items"`
	Failures int64 `json:"failures"`
	Lost     int64 `json:"lost"` // the failures that are lost work, which a missing page is not
	Pending  int64 `json:"pending"`
	Bytes    int64 `json:"bytes"`
}

func countsOf(stats engine.Stats) Counts {
	return Counts{stats.Pages(), stats.Items, stats.Failed.Total(), stats.LostRequests(), stats.Pending, stats.Bytes}
}

// A Summary is a job as the list has it.
type Summary struct {
	ID       string    `json:"id"`
	Name     string    `json:"name,omitempty"`
	Spider   string    `json:"spider"`
	URL      string    `json:"url,omitempty"`      // the first start URL
	Brief    string    `json:"brief,omitempty"`    // the other arguments, clipped
	Schedule string    `json:"schedule,omitempty"` // the ID of the schedule that made it
	State    State     `json:"state"`
	Created  time.Time `json:"created"`
	Started  time.Time `json:"started,omitzero"`
	Ended    time.Time `json:"ended,omitzero"`
	Counts
	// Error says why a job has failed, or what a finished one has lost.
	Error    string    `json:"error,omitempty"`
	Warnings []Warning `json:"warnings,omitempty"`
}

// A Job is the answer to a call about one job.
type Job struct {
	Summary
	Args       spider.Args `json:"args"`
	SpiderFile string      `json:"spider_file,omitempty"`
	Limits     Limits      `json:"limits"`
	Render     bool        `json:"render,omitempty"`
	Changes    bool        `json:"changes,omitempty"` // it gives only what differs from its schedule's last run
	Output     string      `json:"output,omitempty"`
	Webhook    string      `json:"webhook,omitempty"`
	Delivery   *Delivery   `json:"delivery,omitempty"` // of the webhook, once the job has ended
	Resumable  bool        `json:"resumable"`
	Retryable  bool        `json:"retryable"` // its failed requests can be queued again
	Fill       []fill.Rate `json:"fill,omitempty"`
	// Stats cover all runs of the job. Their Elapsed leaves out the time that it was queued or paused.
	Stats engine.Stats `json:"stats"`
}

// A record is all that is stored of a job, beside its requests, items and failures.
type record struct {
	Serial   int64 `json:"serial"`
	Stopping bool  `json:"stopping,omitempty"` // a stop was asked for, and the pages under way are finishing
	// Redacted says that passwords have been taken out of the job's arguments or spider file.
	Redacted bool `json:"redacted,omitempty"`
	// Due is the time for which a schedule made the job, unless a caller asked for the run.
	Due time.Time `json:"due,omitzero"`
	// Watch is set for a job with changes.
	Watch  *watch `json:"watch,omitempty"`
	Job    Job    `json:"job"`
	Report report `json:"report"`
}

// A job is a record with its files. The service's lock guards it, but for the files.
type job struct {
	id, dir         string
	serial          int64
	items, failures *lines

	record    *record       // nil once the job has ended and its webhook is settled, so that it costs little memory
	outcome   Summary       // from then on
	counted   engine.Causes // likewise, the spider's own counters
	notifying bool          // its webhook is being called
	run       *run          // nil unless an engine has the job
}

func newJob(dir string, r *record) *job {
	return &job{
		id: r.Job.ID, dir: dir, serial: r.Serial, record: r,
		items:    &lines{path: filepath.Join(dir, "items"), count: r.Job.Items},
		failures: &lines{path: filepath.Join(dir, "failures"), count: r.Job.Failures},
	}
}

func byAge(a, b *job) int { return cmp.Compare(a.serial, b.serial) }

func (j *job) frontierDir() string { return filepath.Join(j.dir, "frontier") }

// standing returns the job's summary, whose counts may be behind.
func (j *job) standing() *Summary {
	if j.record == nil {
		return &j.outcome
	}
	return &j.record.Job.Summary
}

func (j *job) state() State { return j.standing().State }

func (j *job) summary() Summary {
	j.refresh()
	return *j.standing()
}

// refresh copies the engine's counts into the record. An engine that has not opened its frontier knows none.
func (j *job) refresh() {
	if j.run == nil || !j.run.recorder.opened.Load() {
		return
	}
	stats := j.run.engine.Stats()
	stats.Elapsed += j.run.earlier
	j.record.Job.Fill = j.run.meter.Rates()
	j.record.Job.setStats(stats)
}

func (j *Job) setStats(stats engine.Stats) { j.Stats, j.Counts = stats, countsOf(stats) }

// canGoOn reports whether a job that has ended may run once more.
func (j *Job) canGoOn() bool { return j.Resumable || j.Retryable }

// retire forgets all but the summary of a job whose end is stored, unless its webhook is still to be called. Its
// requests, which may hold passwords and cookies, stay only if it can go on.
func (j *job) retire() {
	job := &j.record.Job
	if !job.canGoOn() {
		_ = os.RemoveAll(j.frontierDir()) // or else at the next start, or with the job
	}
	if !job.Delivery.isPending() {
		j.outcome, j.counted, j.record = job.Summary, job.Stats.Counts, nil
	}
	j.seal(true)
}

// seal tells those who follow the job whether it has ended.
func (j *job) seal(ended bool) {
	j.items.seal(ended)
	j.failures.seal(ended)
}

// shown returns the job without the passwords in its URLs.
func (j Job) shown() Job {
	o := j.order().shown()
	j.Args, j.SpiderFile, j.Webhook = spider.Args(o.Args), o.SpiderFile, o.Webhook
	j.Resumable = j.Resumable || j.State == Paused
	return j
}

func hasPassword(url string) bool { return withoutPassword(url) != url }

func withoutPasswords(given spider.Args) spider.Args {
	args := spider.Args{}
	for name, values := range given {
		for _, value := range values {
			args[name] = append(args[name], withoutPassword(value))
		}
	}
	return args
}

// withoutPassword leaves alone an argument that is no URL, such as a selector or a mail address.
func withoutPassword(value string) string {
	url, err := weburl.Typed(value)
	if err != nil {
		return value
	}
	user := weburl.Split(url).UserInfo
	if user != "" && strings.Contains(value, "://") || strings.Contains(user, ":") {
		return weburl.Redact(url)
	}
	return value
}
