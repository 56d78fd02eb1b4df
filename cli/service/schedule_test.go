package service

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/engine/frontier/disk"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/site"
)

// A bubble is a service on the fake clock of synctest, whose requests go to a handler and not to the network.
type bubble struct {
	t      *testing.T
	config Config
	s      *Service

	mu    sync.Mutex
	page  string
	takes time.Duration
	hook  http.HandlerFunc
}

const (
	shopOrder = `{"name": "shop", "args": {"url": "http://127.0.0.1/", "each": "p", "field": ["name=b", "price=i"]}`
	shopPage  = `<html><p><b>Tea</b><i>3</i><p><b>Salt</b><i>1</i>`
)

func newBubble(t *testing.T, dir string) *bubble {
	b := &bubble{t: t, page: shopPage}
	b.config = Config{
		Spiders: []spider.Recipe{site.Recipe{}}, Token: "test-token", Dir: dir, Frontier: disk.New,
		Engine: engine.Config{AllowPrivate: true, IgnoreRobots: true},
	}
	wire := &b.config.Engine.HTTP
	wire.RoundTripper, wire.Timeout, wire.IdleTimeout = b, time.Hour, time.Hour
	b.restart(0)
	t.Cleanup(func() { assert.NoError(t, b.s.Close()) })
	return b
}

// restart leaves the service down for a while.
func (b *bubble) restart(down time.Duration) {
	if b.s != nil {
		require.NoError(b.t, b.s.Close())
	}
	time.Sleep(down)
	var err error
	b.s, err = New(b.config)
	require.NoError(b.t, err)
	synctest.Wait()
}

func (b *bubble) set(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
}

func (b *bubble) RoundTrip(r *http.Request) (*http.Response, error) {
	b.mu.Lock()
	page, takes, hook, w := b.page, b.takes, b.hook, httptest.NewRecorder()
	b.mu.Unlock()
	if r.URL.Path != "/" {
		hook(w, r)
		return w.Result(), r.Context().Err()
	}
	select {
	case <-time.After(takes):
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}
	io.WriteString(w, page)
	return w.Result(), nil
}

func answer[T any](b *bubble, status int, method, path, body string) (value T) {
	b.t.Helper()
	res := ask(b.s, method, path, body)
	require.Equal(b.t, status, res.Code, "%s", res.Body)
	require.NoError(b.t, json.Unmarshal(res.Body.Bytes(), &value))
	return value
}

// schedule makes one of the shop, with further members, and returns its path.
func (b *bubble) schedule(cron string, more ...string) string {
	body := fmt.Sprintf(`{"cron": %q, %s}`, cron, strings.Join(append(more, `"job": `+shopOrder+"}"), ", "))
	return "/api/schedules/" + answer[shownSchedule](b, http.StatusCreated, http.MethodPost, "/api/schedules", body).ID
}

// runNow returns the job once it has ended.
func (b *bubble) runNow(schedule string) Job {
	path := "/api/jobs/" + answer[Job](b, http.StatusCreated, http.MethodPost, schedule+"/run", "").ID
	ask(b.s, http.MethodGet, path+"/items?follow", "")
	return answer[Job](b, http.StatusOK, http.MethodGet, path, "")
}

// made returns the time of day at which each job was made, the oldest first.
func (b *bubble) made() (times []string) {
	synctest.Wait()
	for _, job := range slices.Backward(answer[[]Summary](b, http.StatusOK, http.MethodGet, "/api/jobs", "")) {
		times = append(times, job.Created.Format("15:04"))
	}
	return times
}

func inBubble(t *testing.T, dir string, test func(*testing.T, *bubble)) {
	synctest.Test(t, func(t *testing.T) { test(t, newBubble(t, dir)) })
}

func TestDaylightSavingNeitherDoublesNorDropsARun(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ cron, zone, from, want string }{
		{"30 2 * * *", "Europe/Berlin", "2027-03-27T12:00:00Z", "28 01:30, 29 00:30, 30 00:30"},
		{"30 2 * * *", "Europe/Berlin", "2027-10-30T12:00:00Z", "31 00:30, 01 01:30, 02 01:30"},
		{"0,30 1 * * *", "America/New_York", "2027-11-07T00:00:00Z", "07 05:00, 07 05:30, 08 06:00"},
		{"0 * * * *", "Europe/Berlin", "2027-10-30T23:30:00Z", "31 00:00, 31 01:00, 31 02:00"},
		{"0 * * * *", "Europe/Berlin", "2027-03-27T23:30:00Z", "28 00:00, 28 01:00, 28 02:00"},
		{"@daily", "America/Santiago", "2027-09-04T12:00:00Z", "05 04:00, 06 03:00, 07 03:00"},
		{"45 1 * * *", "Australia/Lord_Howe", "2027-04-03T00:00:00Z", "03 14:45, 04 15:15, 05 15:15"},
		{"0 0 13 * fri", "UTC", "2027-01-07T00:00:00Z", "08 00:00, 13 00:00, 15 00:00"},
	} {
		times, err := newCronSchedule(c.cron, c.zone)
		require.NoError(t, err)
		at, err := time.Parse(time.RFC3339, c.from)
		require.NoError(t, err)
		var got []string
		for range 3 {
			at = times.next(at)
			got = append(got, at.Format("02 15:04"))
		}
		assert.Equal(t, c.want, strings.Join(got, ", "), c)
	}
}

func TestAScheduleRunsInItsZoneAndMakesUpOnceForDowntime(t *testing.T) {
	t.Parallel()
	inBubble(t, t.TempDir(), func(t *testing.T, b *bubble) {
		path := b.schedule("40 5 * * *", `"timezone": "Asia/Kolkata"`)
		b.restart(5 * time.Minute)
		assert.Empty(t, b.made())
		time.Sleep(10 * time.Minute)
		assert.Equal(t, []string{"00:10"}, b.made())

		b.restart(75 * time.Hour)
		b.restart(time.Minute)
		assert.Equal(t, []string{"00:10", "03:15"}, b.made())
		shown := answer[shownSchedule](b, http.StatusOK, http.MethodGet, path, "")
		assert.Equal(t, "2000-01-05 00:10:00", shown.Next.Format(time.DateTime))
		assert.EqualValues(t, 2, shown.Last.Items)
		assert.Len(t, answer[[]Run](b, http.StatusOK, http.MethodGet, path+"/runs", ""), 2)
	})
}

func TestARunWaitsForTheOneBefore(t *testing.T) {
	t.Parallel()
	inBubble(t, "", func(t *testing.T, b *bubble) {
		b.set(func() { b.takes = 35 * time.Minute })
		path := b.schedule("*/10 * * * *")
		time.Sleep(30 * time.Minute)
		b.set(func() { b.takes = 0 })
		assert.NotEmpty(t, answer[shownSchedule](b, http.StatusOK, http.MethodGet, path, "").Active)
		answer[problem](b, http.StatusConflict, http.MethodPost, path+"/run", "")
		time.Sleep(25 * time.Minute)
		assert.Equal(t, []string{"00:10", "00:45", "00:50"}, b.made())
	})
}

// Each bubble's clock begins at the same midnight, so a second one on a folder finds the clock set back.
func TestAClockThatIsSetBackNeitherDoublesNorDropsARun(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	inBubble(t, dir, func(t *testing.T, b *bubble) {
		b.schedule("*/10 * * * *")
		time.Sleep(15 * time.Minute)
		b.restart(365 * 24 * time.Hour) // a clock that is a year ahead
		assert.Equal(t, []string{"00:10", "00:15"}, b.made())
	})
	inBubble(t, dir, func(t *testing.T, b *bubble) {
		time.Sleep(35 * time.Minute)
		assert.Equal(t, []string{"00:10", "00:15", "00:30"}, b.made(), "the second run was that of 00:20")
	})
}

func TestACrashAfterARunWasMadeDoesNotDoubleIt(t *testing.T) {
	t.Parallel()
	inBubble(t, t.TempDir(), func(t *testing.T, b *bubble) {
		b.set(func() { b.takes = 2 * time.Minute })
		file := b.s.scheduleFolder.recordOf(filepath.Base(b.schedule("5 * * * *")))
		before, err := os.ReadFile(file)
		require.NoError(t, err)
		time.Sleep(6 * time.Minute)
		require.NoError(t, b.s.Close())
		require.NoError(t, os.WriteFile(file, before, 0o600))
		b.restart(0)
		time.Sleep(10 * time.Minute)
		assert.Equal(t, []string{"00:05"}, b.made())
	})
}

func TestAScheduleIsPausedChangedAndDeleted(t *testing.T) {
	t.Parallel()
	inBubble(t, t.TempDir(), func(t *testing.T, b *bubble) {
		path := b.schedule("*/10 * * * *")
		assert.Zero(t, answer[shownSchedule](b, http.StatusOK, http.MethodPost, path+"/pause", "").Next)
		b.restart(25 * time.Minute)
		answer[shownSchedule](b, http.StatusOK, http.MethodPost, path+"/resume", "")
		time.Sleep(6 * time.Minute)

		const body = `{"cron": "33 * * * *", "job": {"args": {"url": "http://ann:pw@127.0.0.1/"}}}`
		shown := answer[shownSchedule](b, http.StatusOK, http.MethodPut, path, body)
		assert.Equal(t, []string{"http://127.0.0.1/"}, shown.Job.Args["url"])
		answer[shownSchedule](b, http.StatusOK, http.MethodPut, path, strings.Replace(body, "ann:pw@", "", 1))
		assert.Contains(t, b.s.schedules[0].Job.Args["url"][0], "ann:pw@", "a URL that is sent as it was shown")
		time.Sleep(10 * time.Minute)

		assert.Equal(t, http.StatusNoContent, ask(b.s, http.MethodDelete, path, "").Code)
		b.restart(time.Hour)
		answer[problem](b, http.StatusNotFound, http.MethodGet, path, "")
		assert.Equal(t, []string{"00:30", "00:33"}, b.made())
	})
}

func TestABadScheduleGetsItsField(t *testing.T) {
	t.Parallel()
	inBubble(t, "", func(t *testing.T, b *bubble) {
		for members, field := range map[string]string{
			`"cron": ""`: "cron", `"cron": "* * *"`: "cron", `"cron": "0 0 30 2 *"`: "cron", `"cron": "61 * * * *"`: "cron",
			`"cron": "TZ=UTC 0 3 * * *"`: "cron", `"cron": "@every 0s"`: "cron", `"cron": "@daily", "changes": true`: "changes",
			`"cron": "@daily", "timezone": "Mars/Olympus"`: "timezone", `"cron": "@daily", "timezone": "Local"`: "timezone",
			`"cron": "@daily", "key": ["a"]`: "changes",
		} {
			body := "{" + members + `, "job": ` + shopOrder + "}}"
			assert.Equal(t, field, answer[problem](b, http.StatusBadRequest, http.MethodPost, "/api/schedules", body).Field, body)
		}
		noJob := answer[problem](b, http.StatusBadRequest, http.MethodPost, "/api/schedules", `{"cron": "@daily"}`)
		assert.Equal(t, "args.url", noJob.Field)
	})
}

func TestTheRunInWhichASiteChangedStandsOut(t *testing.T) {
	t.Parallel()
	inBubble(t, "", func(t *testing.T, b *bubble) {
		path := b.schedule("@yearly")
		run := func(page string) []Warning {
			b.set(func() { b.page = "<html>" + page })
			return b.runNow(path).Warnings
		}
		const whole, bare = "<p><b>Tea</b><i>3</i>", "<p><b>Tea</b>"
		assert.Empty(t, run(strings.Repeat(whole, 10)))
		assert.Empty(t, run(strings.Repeat(whole, 8)+bare))
		assert.Equal(t, []Warning{{"field_stopped", "price", "price is filled in 10% of the items, and was in 94.7%"}},
			run(whole+strings.Repeat(bare, 9)))
		assert.Equal(t, []Warning{{"few_items", "", "the job found 2 items, and earlier runs about 9"}}, run(whole+whole))
		runs := answer[[]Run](b, http.StatusOK, http.MethodGet, path+"/runs?offset=1&limit=1", "")
		assert.Equal(t, "price", runs[0].Warnings[0].Field)
		assert.EqualValues(t, 1, runs[0].Fill[2].Filled)
	})
}

func TestOldJobsAreDeletedOnlyIfTheOperatorSaysSo(t *testing.T) {
	t.Parallel()
	inBubble(t, t.TempDir(), func(t *testing.T, b *bubble) {
		path := b.schedule("@yearly")
		old := b.runNow(path)
		b.restart(100 * 24 * time.Hour)
		time.Sleep(2 * time.Minute)
		b.runNow(path)
		assert.Len(t, b.made(), 2)

		b.config.Keep = time.Hour
		b.restart(0)
		time.Sleep(2 * time.Minute)
		assert.Equal(t, []string{"00:02"}, b.made())
		assert.NoDirExists(t, b.s.folder.dirOf(old.ID))
		assert.Len(t, answer[[]Run](b, http.StatusOK, http.MethodGet, path+"/runs", ""), 2)
	})
}
