package service

import (
	"context"
	"errors"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/trawl/trawl/scraper"
)

func (b *bubble) news(id string) (news []string) {
	for line := range strings.Lines(ask(b.s, http.MethodGet, "/api/jobs/"+id+"/items?follow", "").Body.String()) {
		news = append(news, gjson.Get(line, "change").Str+" "+gjson.Get(line, "name").Str)
	}
	slices.Sort(news)
	return news
}

func TestEachRunWithChangesGivesOnlyTheNews(t *testing.T) {
	t.Parallel()
	inBubble(t, t.TempDir(), func(t *testing.T, b *bubble) {
		path := b.schedule("@yearly", `"changes": true, "key": ["name"]`)
		assert.Equal(t, []string{"new Salt", "new Tea"}, b.news(b.runNow(path).ID))
		time.Sleep(time.Second)
		quiet := b.runNow(path)
		assert.Equal(t, []any{Finished, int64(0), int64(2), 0}, []any{quiet.State, quiet.Items, quiet.Fill[0].Items, len(quiet.Warnings)})

		begin := func() string {
			time.Sleep(time.Second)
			defer synctest.Wait()
			return answer[Job](b, http.StatusCreated, http.MethodPost, path+"/run", "").ID
		}
		b.set(func() { b.page, b.takes = `<html><p><b>Tea</b><i>4</i><p><b>Rice</b><i>2</i>`, time.Minute })
		stopped := answer[Job](b, http.StatusOK, http.MethodPost, "/api/jobs/"+begin()+"/stop", "")
		assert.Empty(t, b.news(stopped.ID))

		id := begin()
		file := b.s.folder.recordOf(id)
		unfinished, err := os.ReadFile(file)
		require.NoError(t, err)
		b.restart(0)
		want := []string{"changed Tea", "new Rice", "removed Salt"}
		assert.Equal(t, want, b.news(id))

		require.NoError(t, b.s.Close())
		require.NoError(t, os.WriteFile(file, unfinished, 0o600))
		b.restart(0)
		assert.Equal(t, want, b.news(id), "after a crash just before the job's end was stored")
		assert.Len(t, answer[[]Run](b, http.StatusOK, http.MethodGet, path+"/runs", ""), 4)

		id = begin()
		ask(b.s, http.MethodDelete, path, "")
		b.restart(0)
		assert.Empty(t, b.news(id), "a deleted schedule's last job still has the earlier items")
		left, _ := os.ReadDir(b.s.scheduleFolder.path)
		assert.Empty(t, left)
	})
}

func TestChangesBeginAfreshWithAnotherKey(t *testing.T) {
	t.Parallel()
	inBubble(t, t.TempDir(), func(t *testing.T, b *bubble) {
		path := b.schedule("@yearly")
		runBy := func(key string) []string {
			time.Sleep(time.Second)
			body := `{"cron": "@yearly", "changes": true, "key": [` + key + `], "job": ` + shopOrder + "}}"
			answer[shownSchedule](b, http.StatusOK, http.MethodPut, path, body)
			job := b.runNow(path)
			assert.Empty(t, job.Error)
			return b.news(job.ID)
		}
		assert.Equal(t, []string{"new Salt", "new Tea"}, runBy(`"name"`))
		assert.Equal(t, []string{"new Salt", "new Tea"}, runBy(`"name", "price"`))
		b.restart(0)
		assert.Empty(t, runBy(`"price", "name"`))
	})
}

// A flakyTable takes its items through the outbox, as a table without a key does.
type flakyTable struct {
	down atomic.Bool
	rows atomic.Int64
}

func (*flakyTable) Open(_ context.Context, job scraper.Job) error { job.Hooks.UseOutbox(); return nil }
func (*flakyTable) Close(context.Context, scraper.Ending) error   { return nil }

func (f *flakyTable) Write(_ context.Context, items []scraper.Item) error {
	if f.down.Load() {
		return errors.New("the database is down")
	}
	f.rows.Add(int64(len(items)))
	return nil
}

func TestNewsThatAnOutputMissedReachItInTheNextRun(t *testing.T) {
	t.Parallel()
	inBubble(t, t.TempDir(), func(t *testing.T, b *bubble) {
		var table flakyTable
		b.config.Outputs = map[string]Output{"table": func(OutputJob) (scraper.Sink, error) { return &table, nil }}
		b.config.Keep = time.Minute
		b.restart(0)
		body := `{"cron": "@yearly", "changes": true, "job": ` + shopOrder + `, "output": "table"}}`
		path := "/api/schedules/" + answer[shownSchedule](b, http.StatusCreated, http.MethodPost, "/api/schedules", body).ID
		table.down.Store(true)
		assert.Equal(t, Failed, b.runNow(path).State)
		table.down.Store(false)
		time.Sleep(3 * time.Minute) // longer than jobs are kept
		for range 2 {
			time.Sleep(time.Second)
			assert.Equal(t, Finished, b.runNow(path).State)
			assert.EqualValues(t, 2, table.rows.Load())
		}
	})
}
