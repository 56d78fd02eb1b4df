package middleware_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/middleware/throttle"
)

const ms = time.Millisecond

func comeBack(after string) reply {
	return reply{status: http.StatusTooManyRequests, retryAfter: after}
}

func TestTokenBucket(t *testing.T) {
	tests := []struct {
		rate            float64
		burst           int
		latency         time.Duration
		refusal         reply
		pages, refusals int
	}{
		{20, 20, ms, comeBack("1"), 300, 30},
		{20, 20, 100 * ms, comeBack("1"), 300, 30},
		{20, 1, 10 * ms, comeBack("1"), 300, 30},
		{20, 20, 10 * ms, comeBack(""), 300, 30},
		{5, 5, 10 * ms, comeBack("1"), 150, 30},
		{50, 50, 10 * ms, comeBack("1"), 500, 30},
		{1, 1, 10 * ms, comeBack(""), 100, 30},
		{0.2, 1, 10 * ms, comeBack("1"), 50, 60},
		{20, 1, 10 * ms, reply{status: 503}, 300, 20}, // as nginx's limit_req answers
		{20, 20, 10 * ms, reply{status: 503}, 300, 35},
		{1, 1, 10 * ms, reply{status: 503}, 100, 45},
	}
	for _, tt := range tests {
		name := fmt.Sprint(tt.rate, tt.burst, tt.latency, tt.refusal.status, " ", tt.refusal.retryAfter)
		simulate(t, name, func(t *testing.T) {
			s := newSite(bucket(tt.rate, tt.burst, tt.latency, tt.refusal))
			stats := s.crawl(t, engine.Config{}, pages("a.test", tt.pages)...)
			assert.EqualValues(t, tt.pages, stats.Parsed)
			assert.LessOrEqual(t, s.count(visit.refused), tt.refusals)
			assert.Less(t, stats.Elapsed.Seconds(), 1.5*float64(tt.pages-tt.burst)/tt.rate)
		})
	}
}

func TestOtherLimitsLoseNothing(t *testing.T) {
	quota := func(n int, period time.Duration, refusal reply) func(visit) reply {
		spent := map[time.Duration]int{}
		return when(func(v visit) bool { spent[v.at/period]++; return spent[v.at/period] > n }, refusal)
	}
	outage := func(v visit) bool { return v.at > 100*ms && v.at < 20*time.Second }
	tests := map[string]struct {
		reply  func(visit) reply
		within time.Duration
	}{
		"60 a minute":       {quota(60, time.Minute, comeBack("")), 4*time.Minute + 30*time.Second},
		"20 in each second": {quota(20, time.Second, comeBack("1")), 15 * time.Second},
		"403 with a wait":   {quota(50, 5*time.Second, reply{status: 403, retryAfter: "5"}), 30 * time.Second},
		"two at once":       {when(func(v visit) bool { return v.inFlight > 2 }, reply{status: 503}), 10 * time.Second},
		"restart":           {when(outage, noConnection()), 25 * time.Second},
		"database down": {when(func(v visit) bool { return v.at > 100*ms && v.at < 15*time.Second }, reply{status: 500}),
			22 * time.Second},
		"bad gateway": {when(outage, reply{status: 502}), 25 * time.Second},
	}
	for name, tt := range tests {
		simulate(t, name, func(t *testing.T) {
			stats := newSite(tt.reply).crawl(t, engine.Config{}, pages("a.test", 200)...)
			assert.EqualValues(t, 200, stats.Parsed)
			assert.Less(t, stats.Elapsed, tt.within)
		})
	}
}

func TestLimitOnRequestsAtOnceLosesNothing(t *testing.T) {
	for _, limit := range []int{1, 2, 5} {
		for _, latency := range []time.Duration{ms, 100 * ms} {
			simulate(t, fmt.Sprint(limit, " ", latency), func(t *testing.T) {
				s := newSite(func(v visit) reply {
					if v.inFlight > limit {
						return reply{status: 503, latency: latency}
					}
					return reply{latency: 100 * ms}
				})
				stats := s.crawl(t, engine.Config{}, pages("a.test", 1000)...)
				assert.EqualValues(t, 1000, stats.Parsed)
				assert.Less(t, stats.Elapsed, 2*1000*100*ms/time.Duration(limit))
			})
		}
	}
}

func TestLastTryIsExcusedWhileOtherPagesRecover(t *testing.T) {
	for failures, want := range map[int]int{5: 1000, 1000: 999} {
		simulate(t, fmt.Sprint(failures), func(t *testing.T) {
			s := newSite(func(v visit) reply {
				if v.page() == 5 && v.before < failures || v.page()%20 == 0 && v.before == 0 {
					return reply{status: 503}
				}
				return reply{latency: 100 * ms}
			})
			assert.EqualValues(t, want, s.crawl(t, engine.Config{}, pages("a.test", 1000)...).Parsed)
			assert.LessOrEqual(t, s.count(func(v visit) bool { return v.page() == 5 }), 10)
		})
	}
}

func TestShortOutageLosesNothingOfAShortQueue(t *testing.T) {
	for _, down := range []reply{{status: 500}, {status: 502}, {status: 503}, {err: io.ErrUnexpectedEOF}} {
		for _, n := range []int{1, 7, 20} {
			simulate(t, fmt.Sprint(down.status, " ", n), func(t *testing.T) {
				s := newSite(when(func(v visit) bool { return !v.isRobots() && v.at < 14*time.Second }, down))
				assert.EqualValues(t, n, s.crawl(t, engine.Config{}, pages("a.test", n)...).Parsed)
			})
		}
	}
}

func TestBrokenPageIsNotWaitedForWhileOthersAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(when(func(v visit) bool { return v.page() == 0 }, reply{status: 500}))
		stats := s.crawl(t, engine.Config{PerHost: 1}, pages("a.test", 30)...)
		assert.Equal(t, engine.Causes{"status 500": 1}, stats.Failed)
		assert.Less(t, stats.Elapsed, 8*time.Second)
	})
}

func TestLastPageThatFails(t *testing.T) {
	isLast := func(v visit) bool { return v.page() == 4 }
	for _, status := range []int{500, 503} {
		simulate(t, fmt.Sprint("broken ", status), func(t *testing.T) {
			s := newSite(when(isLast, reply{status: status}))
			stats := s.crawl(t, engine.Config{PerHost: 1}, pages("a.test", 5)...)
			assert.EqualValues(t, 1, stats.Failed.Total())
			assert.Less(t, stats.Elapsed, 8*time.Second)
		})
		simulate(t, fmt.Sprint("outage ", status), func(t *testing.T) {
			began := false
			s := newSite(when(func(v visit) bool {
				began = began || isLast(v)
				return began && v.at < 14*time.Second
			}, reply{status: status}))
			assert.EqualValues(t, 5, s.crawl(t, engine.Config{PerHost: 1}, pages("a.test", 5)...).Parsed)
		})
	}
	simulate(t, "the delay holds", func(t *testing.T) {
		s := newSite(when(isLast, reply{status: 500}))
		s.crawl(t, engine.Config{PerHost: 1, Delay: 100 * ms}, pages("a.test", 5)...)
		assert.Equal(t, 5, s.count(func(v visit) bool { return !isLast(v) && !v.isRobots() }), "one is the health probe")
		for i, v := range s.visits[1:] {
			assert.GreaterOrEqual(t, v.at-s.visits[i].at, 100*ms)
		}
	})
}

func TestPortThatNeverAnswersIsNotWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(when(always, reply{err: io.ErrUnexpectedEOF}))
		assert.Less(t, s.crawl(t, engine.Config{}, pages("a.test", 1)...).Elapsed, 8*time.Second)
	})
}

func TestQuotaThatIsSpentAtTheLastPage(t *testing.T) {
	for _, retryAfter := range []string{"", "1"} {
		simulate(t, retryAfter, func(t *testing.T) {
			s := newSite(when(func(v visit) bool { return v.page() == 9 && v.at < time.Minute }, comeBack(retryAfter)))
			assert.EqualValues(t, 10, s.crawl(t, engine.Config{PerHost: 1}, pages("a.test", 10)...).Parsed)
		})
	}
}

func TestFaultsAtAnyRateDoNotStallTheCrawl(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 2))
		s := newSite(when(func(v visit) bool { return !v.isRobots() && random.IntN(100) < 45 }, reply{status: 503}))
		assert.Less(t, s.crawl(t, engine.Config{}, pages("a.test", 500)...).Elapsed, 15*time.Minute)
	})
}

func TestHostThatTurnsDownEveryPageAtFirst(t *testing.T) {
	for _, refusal := range []reply{{status: 503}, comeBack("")} {
		for tries := 1; tries <= 2; tries++ {
			simulate(t, fmt.Sprint(refusal.status, " ", tries), func(t *testing.T) {
				s := newSite(when(func(v visit) bool { return !v.isRobots() && v.before < tries }, refusal))
				stats := s.crawl(t, engine.Config{}, pages("a.test", 200)...)
				assert.EqualValues(t, 200, stats.Parsed)
				assert.Less(t, stats.Elapsed, 3*time.Minute)
			})
		}
	}
}

func TestRetryAfterRestsTheHostAndSpendsNoTry(t *testing.T) {
	for name, refusal := range map[string]reply{
		"seconds": comeBack("2"),
		"date":    comeBack("Sat, 01 Jan 2000 00:00:03 GMT"),
		"503":     {status: 503, retryAfter: "2"},
	} {
		simulate(t, name, func(t *testing.T) {
			s := newSite(when(func(v visit) bool { return v.page() == 0 && v.before == 0 }, refusal))
			stats := s.crawl(t, engine.Config{Retries: engine.None, PerHost: 1}, pages("a.test", 5)...)
			assert.EqualValues(t, 5, stats.Parsed)
			refused := slices.IndexFunc(s.visits, visit.refused)
			assert.InDelta(t, 2.55, (s.visits[refused+1].at - s.visits[refused].at).Seconds(), 0.55)
		})
	}
}

// busiest returns the most requests that were in flight at one of the visits that match.
func (s *site) busiest(match func(visit) bool) (most int) {
	for _, v := range s.visits {
		if match(v) {
			most = max(most, v.inFlight)
		}
	}
	return most
}

func TestHealthyHostIsNotSlowed(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	tests := map[string]func(visit) reply{
		"slow but steady": when(func(v visit) bool { return !v.isRobots() }, reply{latency: 2 * time.Second}),
		"uneven pages":    func(visit) reply { return reply{latency: ms << random.IntN(11)} },
		"costlier pages":  when(func(v visit) bool { return v.page() > 50 }, reply{latency: time.Second}),
		"busy processor":  func(v visit) reply { return reply{latency: ms * time.Duration(v.inFlight*v.page()/20)} },
		"500s":            when(func(v visit) bool { return v.page() >= 20 && v.page() < 50 }, reply{status: 500}),
		"a row of 503s":   when(func(v visit) bool { return v.page() >= 20 && v.page() < 25 }, reply{status: 503}),
		"scattered 503s":  when(func(v visit) bool { return v.page()%10 == 3 }, reply{status: 503}),
	}
	for name, answer := range tests {
		simulate(t, name, func(t *testing.T) {
			var work, longest, lastFirstTry time.Duration
			s := newSite(func(v visit) reply {
				r := answer(v)
				if v.before == 0 {
					work, longest, lastFirstTry = work+max(r.latency, 10*ms), max(longest, r.latency), v.at
				}
				return r
			})
			s.crawl(t, engine.Config{}, pages("a.test", 300)...)
			assert.Less(t, lastFirstTry, work/8*11/10+longest+50*ms)
			assert.Equal(t, 8, s.busiest(always))
			assert.Zero(t, s.count(func(v visit) bool { return v.refused() && v.before > 3 }))
		})
	}
}

func TestBrokenPagesCondemnNoHost(t *testing.T) {
	tests := map[string]struct {
		broken  int
		refusal reply
		cause   string
	}{
		"a URL that always says 429":  {1, comeBack("1"), "status 429"},
		"several":                     {4, comeBack(""), "status 429"},
		"a part of the site says 503": {60, reply{status: 503}, "status 503"},
		"the rest of it says 500":     {130, reply{status: 500}, "status 500"},
		"a row of pages hangs":        {11, reply{latency: time.Hour}, "timeout"},
	}
	for name, tt := range tests {
		simulate(t, name, func(t *testing.T) {
			s := newSite(when(func(v visit) bool { return v.page() >= 20 && v.page() < 20+tt.broken }, tt.refusal))
			stats := s.crawl(t, engine.Config{}, pages("a.test", 150)...)
			assert.EqualValues(t, 150-tt.broken, stats.Parsed)
			assert.Equal(t, engine.Causes{tt.cause: int64(tt.broken)}, stats.Failed)
			assert.NotContains(t, stats.Examples[tt.cause], "given up")
		})
	}
}

func TestRisingLatencyTakesSlotsAndRecoveryReturnsThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(func(v visit) reply {
			if v.page() >= 50 && v.page() < 250 {
				return reply{latency: time.Duration(v.inFlight*v.inFlight) * 50 * ms}
			}
			return reply{}
		})
		s.crawl(t, engine.Config{}, pages("a.test", 400)...)
		assert.LessOrEqual(t, s.busiest(func(v visit) bool { return v.page() > 100 && v.page() < 250 }), 5)
		assert.Equal(t, 8, s.busiest(func(v visit) bool { return v.page() > 350 }))
	})
}

func TestFullSpeedReturnsAfterALimitIsLifted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limited := bucket(20, 20, 100*ms, comeBack("1"))
		s := newSite(func(v visit) reply {
			if v.at < 10*time.Second {
				return limited(v)
			}
			return reply{latency: 100 * ms}
		})
		s.crawl(t, engine.Config{}, pages("a.test", 1500)...)
		last := s.visits[len(s.visits)-81:]
		assert.LessOrEqual(t, last[80].at-last[0].at, 1050*ms)
	})
}

func TestHopelessHostIsGivenUp(t *testing.T) {
	tests := map[string]struct {
		reply  reply
		from   time.Duration
		cause  string
		within time.Duration
	}{
		"dead":                {noConnection(), 0, "connection refused", 8 * time.Second},
		"dies":                {noConnection(), 5 * ms, "connection refused", 310 * time.Second},
		"hangs":               {reply{latency: time.Hour}, 5 * ms, "timeout", 370 * time.Second},
		"refuses":             {comeBack("1"), 5 * ms, "status 429", 320 * time.Second},
		"refuses robots.txt":  {comeBack(""), 0, "status 429", 75 * time.Second},
		"is unavailable":      {reply{status: 503}, 5 * ms, "status 503", 310 * time.Second},
		"asks for a long day": {comeBack("86400"), 5 * ms, "status 429", time.Second},
	}
	for name, tt := range tests {
		simulate(t, name, func(t *testing.T) {
			s := newSite(when(func(v visit) bool { return v.host == "bad.test" && v.at >= tt.from }, tt.reply))
			config := engine.Config{HostLimits: map[string]throttle.Limit{"bad.test": {Delay: 20 * ms}}}
			stats := s.crawl(t, config, slices.Concat(pages("bad.test", 400), pages("good.test", 40))...)
			assert.Equal(t, engine.Causes{tt.cause: 400}, stats.Failed)
			assert.EqualValues(t, 40, stats.Parsed)
			assert.Less(t, stats.Elapsed, tt.within)
			assert.Less(t, s.count(func(v visit) bool { return v.host == "bad.test" }), 300)
			assert.Zero(t, s.count(func(v visit) bool { return v.host == "good.test" && v.at > 100*ms }))
		})
	}
}

func TestDelayIsAMinimum(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(when(func(v visit) bool { return v.page() == 3 }, reply{status: 302, location: "/moved"}))
		s.crawl(t, engine.Config{Delay: time.Second}, pages("a.test", 20)...)
		assert.Len(t, s.visits, 22)
		for i, v := range s.visits[1:] {
			assert.InDelta(t, 1.1, (v.at - s.visits[i].at).Seconds(), 0.1001, v.path)
		}
	})
}
