package service

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/engine/frontier/disk"
	"github.com/trawl/trawl/internal/testkit/versus"
	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/site"
)

// BenchmarkVersus times a service that holds 10,000 or 100,000 ended jobs, or a job with so many items.
func BenchmarkVersus(b *testing.B) {
	versus.Run(b, "tiny-job", func(b *testing.B, scale int) (trawl, library versus.Side[string]) {
		return versusEngine(b, scale, "")
	})
	versus.Run(b, "tiny-durable-job", func(b *testing.B, scale int) (trawl, library versus.Side[string]) {
		return versusEngine(b, scale, b.TempDir())
	})
	versus.Run(b, "items", versusFileServer)
	versus.Run(b, "last-items", func(b *testing.B, scale int) (trawl, library versus.Side[string]) {
		s, j := withItems(b, 10_000*scale)
		return getting(s, fmt.Sprintf("/api/jobs/%s/items?offset=%d", j.id, 10_000*scale-10)), nil
	})
	versus.Run(b, "newest-jobs", func(b *testing.B, scale int) (trawl, library versus.Side[string]) {
		s, all := withJobs(b, "", 10_000*scale)
		return getting(s, "/api/jobs?limit=200"), encoding(all[:200])
	})
	versus.Run(b, "running-jobs", func(b *testing.B, scale int) (trawl, library versus.Side[string]) {
		s, _ := withJobs(b, "", 10_000*scale)
		return getting(s, "/api/jobs?state=running"), nil
	})
	versus.Run(b, "all-jobs", func(b *testing.B, scale int) (trawl, library versus.Side[string]) {
		s, all := withJobs(b, "", 10_000*scale)
		return getting(s, "/api/jobs"), encoding(all)
	})
}

// withJobs also returns the jobs, newest first.
func withJobs(b *testing.B, dir string, n int) (*Service, []Summary) {
	s, err := New(Config{
		Spiders: []spider.Recipe{site.Recipe{}}, Token: "test-token", Dir: dir, Frontier: disk.New,
		Engine: engine.Config{Download: []middleware.Download{stallingSite}, MaxDepth: engine.None},
	})
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, s.Close()) })
	s.mu.Lock()
	defer s.mu.Unlock()
	all, now := make([]Summary, n), time.Now().UTC()
	for i := range n {
		all[n-1-i] = Summary{
			ID: fmt.Sprint(i), Spider: "site", URL: "https://shop.test/", State: Finished,
			Created: now, Started: now, Ended: now, Counts: Counts{Items: 1},
		}
		s.jobs = append(s.jobs, &job{outcome: all[n-1-i]})
	}
	return s, all
}

func getting(s *Service, path string) versus.Side[string] {
	return func(*testing.B) string { return ask(s, http.MethodGet, path, "").Body.String() }
}

func encoding(jobs []Summary) versus.Side[string] {
	return func(b *testing.B) string {
		w := httptest.NewRecorder()
		require.NoError(b, json.NewEncoder(w).Encode(jobs))
		return w.Body.String()
	}
}

type jsonLines struct{ strings.Builder }

func (l *jsonLines) Write(_ context.Context, items []scraper.Item) error {
	for _, item := range items {
		l.WriteString(string(item.JSON) + "\n")
	}
	return nil
}

// versusEngine crawls one page, from the POST to the end of its items. The engine alone keeps its item in memory.
func versusEngine(b *testing.B, scale int, dir string) (trawl, library versus.Side[string]) {
	s, _ := withJobs(b, dir, 10_000*scale)
	return func(*testing.B) string {
			made := ask(s, http.MethodPost, "/api/jobs", `{"args": {"url": "http://shop.test/"}}`)
			return ask(s, http.MethodGet, "/api/"+made.Header().Get("Location")+"/items?follow", "").Body.String()
		}, func(b *testing.B) string {
			config := s.config.Engine
			if dir != "" {
				config.Frontier = disk.New(b.TempDir(), disk.Options{})
			}
			eng, err := engine.FromRecipe(site.Recipe{}, spider.Args{"url": {"http://shop.test/"}}, config)
			require.NoError(b, err)
			var items jsonLines
			require.NoError(b, eng.Run(b.Context(), &items))
			return items.String()
		}
}

func withItems(b *testing.B, n int) (*Service, *job) {
	s, _ := withJobs(b, "", 0)
	j := &job{id: "a", items: writeLines(b, n)}
	j.items.seal(true)
	s.byID[j.id] = j
	return s, j
}

func versusFileServer(b *testing.B, scale int) (trawl, library versus.Side[uint32]) {
	s, j := withItems(b, 10_000*scale)
	fetching := func(handler http.Handler) versus.Side[uint32] {
		server := httptest.NewServer(handler)
		b.Cleanup(server.Close)
		return func(b *testing.B) uint32 {
			req, _ := http.NewRequestWithContext(b.Context(), http.MethodGet, server.URL+"/api/jobs/a/items", nil)
			req.Header.Set("Authorization", "Bearer test-token")
			res, err := server.Client().Do(req)
			require.NoError(b, err)
			defer res.Body.Close()
			sum := crc32.NewIEEE()
			_, err = io.Copy(sum, res.Body)
			require.NoError(b, err)
			return sum.Sum32()
		}
	}
	return fetching(s), fetching(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeFile(w, r, j.items.path+textSuffix)
	}))
}
