package engine_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/engine/download"
	"github.com/trawl/trawl/middleware/cache"
	"github.com/trawl/trawl/middleware/proxy"
	"github.com/trawl/trawl/middleware/session"
	"github.com/trawl/trawl/spider"
)

const shopOrigin = "http://127.0.0.1:1" // never dialled

// A warySite gives each new visitor a cookie, and turns one away that has had its quota of pages.
type warySite struct {
	pages    http.HandlerFunc
	quota    int
	turnAway http.HandlerFunc

	mu     sync.Mutex
	visits map[string]int             // by cookie
	via    map[string]map[string]bool // the proxies of each cookie
}

func (s *warySite) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.visits == nil {
		s.visits, s.via = map[string]int{}, map[string]map[string]bool{}
	}
	visitor, err := r.Cookie("visitor")
	if err != nil {
		visitor = &http.Cookie{Name: "visitor", Value: fmt.Sprint(len(s.visits)), Path: "/"}
		http.SetCookie(w, visitor)
		r.AddCookie(visitor)
		s.via[visitor.Value] = map[string]bool{}
	}
	s.via[visitor.Value][r.Header.Get("Via")] = true
	if s.visits[visitor.Value]++; s.quota > 0 && s.visits[visitor.Value] > s.quota {
		s.turnAway(w, r)
	} else {
		s.pages(w, r)
	}
}

func (s *warySite) crawl(t *testing.T, sp *spider.Spider[string], config engine.Config) (got crawled) {
	synctest.Test(t, func(t *testing.T) {
		web := &fakeWeb{handler: s.serve, latency: fixed(10 * time.Millisecond)}
		got = crawl(t, sp, web.config(config))
	})
	return got
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func TestABlockedSessionIsReplacedAndEachPageComesOnce(t *testing.T) {
	t.Parallel()
	isCaptcha := func(res *response) bool { return bytes.Contains(res.Body, []byte("robot?")) }
	for name, c := range map[string]struct {
		turnAway http.HandlerFunc
		banned   func(*response) bool
		bySpider bool
	}{
		"403":           {turnAway: answer(403, "")},
		"429":           {turnAway: answer(429, "")},
		"a ban":         {turnAway: answer(200, "robot?"), banned: isCaptcha},
		"by the spider": {turnAway: answer(200, "robot?"), bySpider: true},
		"a challenge":   {turnAway: func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Cf-Mitigated", "challenge") }},
	} {
		t.Run(name, func(t *testing.T) {
			site := &warySite{pages: tree(200), quota: 5, turnAway: c.turnAway}
			got := site.crawl(t, scripted(func(ctx context.Context, res *response, out *out) error {
				if c.bySpider && isCaptcha(res) {
					return spider.RetireSession(ctx, res.Request, errors.New("captcha"))
				}
				return walk(ctx, res, out)
			}, shopOrigin+"/1"), engine.Config{Sessions: session.Config{Size: 3}, Pool: proxy.PoolConfig{Banned: c.banned}})
			require.NoError(t, got.err)
			assert.ElementsMatch(t, paths(200), got.items)
			assert.Positive(t, got.Counts[session.CountRetired])
			assert.Less(t, got.Elapsed, 15*time.Second)
		})
	}
}

func TestAPageThatBlocksEverySessionFailsAfterItsRetries(t *testing.T) {
	t.Parallel()
	site := &warySite{pages: answer(403, "")}
	got := site.crawl(t, scripted(walk, shopOrigin+"/1"), engine.Config{Sessions: session.Config{Size: 2}})
	assert.Equal(t, engine.Causes{"status 403": 1}, got.Failed)
	assert.Equal(t, map[string]int{"0": 1, "1": 1, "2": 1, "3": 1}, site.visits)
	assert.Greater(t, got.Elapsed, 3500*time.Millisecond, "the back-off")
}

func TestASessionEndsAfterItsUses(t *testing.T) {
	t.Parallel()
	site := &warySite{pages: tree(60), quota: 5, turnAway: answer(403, "")}
	got := site.crawl(t, scripted(walk, shopOrigin+"/1"), engine.Config{PerHost: 1, Sessions: session.Config{Size: 1, MaxUses: 5}})
	assert.ElementsMatch(t, paths(60), got.items)
	assert.Len(t, site.visits, 12)
	assert.Empty(t, got.Requeued)
}

func TestWhatAPageBeginsStaysInItsSession(t *testing.T) {
	t.Parallel()
	site := &warySite{pages: func(w http.ResponseWriter, r *http.Request) {
		visitor, _ := r.Cookie("visitor")
		switch token := r.FormValue("token"); {
		case token != "":
			fmt.Fprint(w, token == visitor.Value)
		case r.FormValue("from") == "":
			http.Redirect(w, r, r.URL.Path+"?from="+visitor.Value, http.StatusFound)
		case r.FormValue("from") == visitor.Value:
			fmt.Fprint(w, visitor.Value)
		}
	}}
	got := site.crawl(t, scripted(func(ctx context.Context, res *response, out *out) error {
		token := string(res.Body)
		if res.Request.Trail.Depth > 0 {
			out.Item(token)
			return nil
		}
		out.Request(spider.FormRequest("/form", url.Values{"token": {token}}), script{})
		out.Request(spider.Request{URL: "/link?token=" + token, Session: res.Request.Session}, script{})
		awaited, err := spider.Fetch(ctx, spider.Request{URL: "/awaited?token=" + token})
		if err == nil {
			out.Item(string(awaited.Body))
		}
		return err
	}, urls(shopOrigin, 10)...), engine.Config{Sessions: session.Config{Size: 4, MaxUses: 1}})
	assert.Equal(t, strings.Fields(strings.Repeat("true ", 30)), got.items)
}

var on403 = spider.Login{
	LoggedOut: func(res *response) bool { return res.Status == http.StatusForbidden },
	LogIn: func(ctx context.Context, _ string) error {
		_, err := spider.Fetch(ctx, spider.Request{URL: shopOrigin + "/login"})
		return err
	},
}

func TestABanThatLooksLoggedOutEnds(t *testing.T) {
	t.Parallel()
	site := &warySite{pages: func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/login" {
			w.WriteHeader(http.StatusForbidden)
		}
	}}
	got := site.crawl(t, scripted(walk, shopOrigin+"/1").StayLoggedIn(on403),
		engine.Config{Sessions: session.Config{Size: 2}, Pool: proxy.PoolConfig{Banned: on403.LoggedOut}})
	assert.Equal(t, engine.Causes{"logged out": 1}, got.Failed)
	assert.Less(t, len(site.visits), 25)
}

func TestEachSessionLogsInForItself(t *testing.T) {
	t.Parallel()
	loggedIn := map[string]int{}
	site := &warySite{pages: func(w http.ResponseWriter, r *http.Request) {
		switch visitor, _ := r.Cookie("visitor"); {
		case r.URL.Path == "/login":
			loggedIn[visitor.Value]++
		case loggedIn[visitor.Value] == 0:
			w.WriteHeader(http.StatusForbidden) // which is then no ban
		default:
			tree(40)(w, r)
		}
	}}
	got := site.crawl(t, scripted(walk, shopOrigin+"/1").StayLoggedIn(on403), engine.Config{PerHost: 1, Sessions: session.Config{Size: 1, MaxUses: 10}})
	assert.ElementsMatch(t, paths(40), got.items)
	assert.Equal(t, map[string]int{"0": 1, "1": 1, "2": 1, "3": 1}, loggedIn)
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestASessionNeverChangesItsProxy(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		site := &warySite{quota: 20, turnAway: answer(403, ""), pages: func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Via") == "banned.test" {
				w.WriteHeader(http.StatusForbidden)
			}
			tree(200)(w, r)
		}}
		got := crawl(t, scripted(walk, shopOrigin+"/1"), engine.Config{
			AllowPrivate: true, Sessions: session.Config{Size: 6},
			Pool: proxy.PoolConfig{Proxies: []string{"expired.test", "banned.test", "a.test", "b.test"}},
			Downloader: func(route download.Route) http.RoundTripper {
				return roundTripFunc(func(r *http.Request) (*http.Response, error) {
					w, r := httptest.NewRecorder(), r.Clone(r.Context())
					if r.Header.Set("Via", route.Proxy.Hostname()); route.Proxy.Hostname() == "expired.test" {
						w.WriteHeader(http.StatusProxyAuthRequired)
					} else {
						site.serve(w, r)
					}
					return w.Result(), nil
				})
			},
		})
		require.NoError(t, got.err)
		assert.Empty(t, got.Failed)
		assert.ElementsMatch(t, paths(200), got.items)
		for visitor, proxies := range site.via {
			assert.Len(t, proxies, 1, visitor)
		}
	})
}

func TestTheCacheAnswersAnySessionOfAPool(t *testing.T) {
	t.Parallel()
	config := engine.Config{Sessions: session.Config{Size: 3}, Cache: cache.Config{Dir: t.TempDir()}}
	(&warySite{pages: tree(20)}).crawl(t, scripted(walk, shopOrigin+"/1"), config)
	later := &warySite{pages: tree(20)}
	assert.ElementsMatch(t, paths(20), later.crawl(t, scripted(walk, shopOrigin+"/1"), config).items)
	assert.Empty(t, later.visits)
}

func TestWithoutCookiesEachRequestIsANewVisitor(t *testing.T) {
	t.Parallel()
	site := &warySite{pages: tree(9)}
	site.crawl(t, scripted(walk, shopOrigin+"/1"), engine.Config{NoCookies: true})
	assert.Len(t, site.visits, 9)
}

func TestRetiringWithoutAPoolNamesTheFix(t *testing.T) {
	t.Parallel()
	got := (&warySite{pages: tree(1)}).crawl(t, scripted(func(ctx context.Context, res *response, _ *out) error {
		return spider.RetireSession(ctx, res.Request, errors.New("captcha"))
	}, shopOrigin+"/1"), engine.Config{})
	assert.ErrorContains(t, got.err, "set --sessions")
}

func TestTheStatusesToRetryCanBeChanged(t *testing.T) {
	t.Parallel()
	tries := map[string]int{}
	site := &warySite{pages: func(w http.ResponseWriter, r *http.Request) {
		var status, failures int
		_, err := fmt.Sscanf(r.URL.Path, "/%d/%d", &status, &failures)
		assert.NoError(t, err)
		if tries[r.URL.Path]++; tries[r.URL.Path] <= failures {
			w.WriteHeader(status)
		}
	}}
	var starts []string
	for _, path := range []string{"/202/2", "/404/1", "/404/9", "/410/1", "/500/1", "/502/1"} {
		starts = append(starts, shopOrigin+path)
	}
	got := site.crawl(t, scripted(walk, starts...), engine.Config{RetryStatus: []int{202, 404}, NoRetryStatus: []int{500}})
	assert.Equal(t, map[string]int{"/202/2": 3, "/404/1": 2, "/404/9": 4, "/410/1": 1, "/500/1": 1, "/502/1": 2}, tries)
	assert.Equal(t, engine.Causes{"status 404": 1, "status 410": 1, "status 500": 1}, got.Failed)
}

func TestAnExpiredCopyIsAskedForAgain(t *testing.T) {
	t.Parallel()
	dir, edition := t.TempDir(), ""
	synctest.Test(t, func(t *testing.T) {
		web := &fakeWeb{handler: func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Date", time.Now().UTC().Format(http.TimeFormat))
			if w.Header().Set("ETag", edition); r.Header.Get("If-None-Match") == edition {
				w.WriteHeader(http.StatusNotModified)
			} else {
				fmt.Fprint(w, edition)
			}
		}}
		for _, run := range []struct {
			after   time.Duration
			edition string
			mode    cache.Mode
			want    string
			asked   int
		}{
			{0, "a", cache.Replay, "a", 1},
			{59 * time.Minute, "b", cache.Replay, "a", 1},
			{2 * time.Minute, "b", cache.Offline, "", 1},
			{0, "b", cache.Replay, "b", 2},
			{61 * time.Minute, "b", cache.Replay, "b", 3},
			{59 * time.Minute, "c", cache.Replay, "b", 3}, // the 304 has renewed it
		} {
			time.Sleep(run.after)
			edition = run.edition
			got := crawl(t, scripted(emitBody, shopOrigin), web.config(engine.Config{Cache: cache.Config{Dir: dir, Mode: run.mode, Expiry: time.Hour}}))
			assert.Equal(t, []any{run.want, run.asked}, []any{cmp.Or(got.items...), web.count()}, run)
		}
	})
}

func TestACallbacksLogNamesTheSpiderAndTheRequest(t *testing.T) {
	t.Parallel()
	var log bytes.Buffer
	(&warySite{pages: tree(1)}).crawl(t, scripted(func(ctx context.Context, _ *response, _ *out) error {
		spider.Log(ctx).Info("no price")
		return nil
	}, shopOrigin+"/1?api_key=hunter2hunter2"), engine.Config{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	assert.Contains(t, log.String(), `msg="no price" spider=test request="`+shopOrigin+`/1?api_key=(hidden)"`)
}

func TestAnEditInTheSecondOfADownloadIsSeen(t *testing.T) {
	t.Parallel()
	config := engine.Config{Cache: cache.Config{Dir: t.TempDir(), Mode: cache.Revalidate}}
	for _, edition := range []string{"a", "b"} {
		got := (&warySite{pages: func(w http.ResponseWriter, r *http.Request) {
			w.Header().Del("Set-Cookie")
			w.Header().Set("Date", time.Now().UTC().Format(http.TimeFormat))
			http.ServeContent(w, r, "", time.Now(), strings.NewReader(edition))
		}}).crawl(t, scripted(emitBody, shopOrigin), config)
		assert.Equal(t, []string{edition}, got.items)
	}
}

func emitBody(_ context.Context, res *response, out *out) error {
	out.Item(string(res.Body))
	return nil
}
