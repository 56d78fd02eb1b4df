package throttle

import (
	"errors"
	"fmt"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// ask runs one download to its end.
func ask(t testing.TB, hosts *Hosts, name string, result Result) Verdict {
	download, err := hosts.Begin(name)
	require.NoError(t, err)
	return download.End(result)
}

func TestOverrides(t *testing.T) {
	hosts := New(Config{Delay: time.Second, Jitter: -1, Overrides: map[string]Limit{
		"Shop.test":             {PerHost: 2},
		"https://api.shop.test": {Delay: -1},
		"shop.test:81":          {PerHost: 1, Delay: time.Minute},
	}})
	for host, want := range map[string]Pace{
		"other.test":    {Slots: 8, Gap: time.Second},
		"myshop.test":   {Slots: 8, Gap: time.Second},
		"www.shop.test": {Slots: 2, Gap: time.Second},
		"shop.test:82":  {Slots: 2, Gap: time.Second},
		"shop.test:81":  {Slots: 1, Gap: time.Minute},
		"api.shop.test": {Slots: 8},
	} {
		assert.Equal(t, want, hosts.Pace(host), host)
	}
}

func TestJitterOnlyAdds(t *testing.T) {
	hosts, gaps := New(Config{Delay: time.Second}), map[time.Duration]bool{}
	for range 100 {
		gap := hosts.Pace("a.test").Gap
		gaps[gap] = true
		assert.InDelta(t, 1.1, gap.Seconds(), 0.1001)
	}
	assert.Greater(t, len(gaps), 50)
}

func TestOneSlotUntilRobotsAreRead(t *testing.T) {
	hosts := New(Config{Jitter: -1})
	hosts.AwaitRobots()
	assert.Equal(t, Pace{Slots: 1}, hosts.Pace("a.test"))
	hosts.ReadingRobots("a.test")
	ask(t, hosts, "a.test", Result{Signal: Answered})
	assert.Equal(t, Pace{Slots: 1}, hosts.Pace("a.test"), "that answer may have been a redirect")
	hosts.SetCrawlDelay("a.test", 0)
	assert.Equal(t, Pace{Slots: 8}, hosts.Pace("a.test"))
	hosts.SetCrawlDelay("a.test", time.Second)
	assert.Equal(t, Pace{Slots: 1, Gap: time.Second}, hosts.Pace("a.test"))

	ask(t, hosts, "b.test", Result{Signal: Answered, Address: "192.0.2.1:80"})
	assert.Equal(t, Pace{Slots: 8, Address: "192.0.2.1:80"}, hosts.Pace("b.test"), "robots.txt is ignored")
}

func TestGivenUpHostIsTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hosts, cause := New(Config{Delay: time.Second}), errors.New("refused")
		for ask(t, hosts, "a.test", Result{Signal: Unreachable, Err: cause}).GivenUp == nil {
			time.Sleep(hosts.Pace("a.test").Rest)
		}
		_, err := hosts.Begin("a.test")
		assert.ErrorIs(t, err, cause)
		assert.Equal(t, Pace{Slots: 8}, hosts.Pace("a.test"))

		time.Sleep(banish)
		_, err = hosts.Begin("a.test")
		assert.ErrorIs(t, err, ErrResting)
		time.Sleep(hosts.Pace("a.test").Rest)
		ask(t, hosts, "a.test", Result{Signal: Answered})
		assert.GreaterOrEqual(t, hosts.Pace("a.test").Gap, time.Second)
	})
}

func TestClosedPortOfTheOtherSchemeCostsTheHostNothing(t *testing.T) {
	hosts := New(Config{})
	ask(t, hosts, "a.test", Result{Signal: Answered})
	for range 20 {
		assert.Zero(t, ask(t, hosts, "a.test", Result{Signal: Unreachable, Secure: true}))
	}
	assert.Equal(t, Pace{Slots: 8}, hosts.Pace("a.test"))
}

func TestSnapshotAndForgetting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hosts := New(Config{})
		for _, name := range []string{"c", "a", "b", "c", "b"} {
			download, _ := hosts.Begin(name)
			time.Sleep(time.Second)
			download.End(Result{Signal: Answered})
		}
		ask(t, hosts, "c", Result{Err: errors.New("too large")})
		assert.Equal(t, []Status{
			{Host: "c", Pace: Pace{Slots: 8}, Latency: time.Second, Requests: 3, Errors: 1},
			{Host: "b", Pace: Pace{Slots: 8}, Latency: time.Second, Requests: 2},
		}, hosts.Snapshot(2))

		time.Sleep(time.Hour)
		ask(t, hosts, "d", Result{Signal: Answered})
		assert.Len(t, hosts.Snapshot(10), 1)
	})
}

// BenchmarkManyHosts shows the memory that each of 100,000 hosts keeps.
func BenchmarkManyHosts(b *testing.B) {
	const n = 100_000
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	for b.Loop() {
		before, hosts := heap(), New(Config{})
		for i := range n {
			ask(b, hosts, fmt.Sprintf("www.host-%d.test", i), Result{Signal: Answered})
		}
		b.ReportMetric((heap()-before)/n, "B/host")
		runtime.KeepAlive(hosts)
	}
}
