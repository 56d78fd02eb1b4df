package service

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine"
)

func TestTheHistoryCoversALongCrawlEvenly(t *testing.T) {
	const day = 24 * 3600
	m := newMonitor(nil, report{})
	for second := range int64(day + 1) {
		m.sample(engine.Stats{Parsed: second, Elapsed: time.Duration(second) * time.Second})
	}
	assert.LessOrEqual(t, len(m.history), maxSamples)
	assert.Zero(t, m.history[0])
	assert.EqualValues(t, day, m.history[len(m.history)-1].Pages)
	for i, s := range m.history[1:] {
		assert.Less(t, s.Seconds-m.history[i].Seconds, 0.02*day)
	}
}

func writeLines(t testing.TB, n int) *lines {
	l := &lines{path: filepath.Join(t.TempDir(), "items")}
	a, err := l.appendAfter(0)
	require.NoError(t, err)
	for i := range n {
		a.add(fmt.Appendf(nil, `{"n":%d,"about":"%0200d"}`, i, 0))
	}
	require.NoError(t, a.flush(false))
	a.commit()
	require.NoError(t, a.files.close())
	return l
}

func TestLinesThatWereCutShortAreRefused(t *testing.T) {
	for _, suffix := range []string{textSuffix, indexSuffix} {
		l := writeLines(t, 3)
		require.NoError(t, os.Truncate(l.path+suffix, 9))
		_, _, err := l.section(0, 3)
		assert.ErrorContains(t, err, "cut short")
		_, err = l.appendAfter(3)
		assert.ErrorContains(t, err, "cut short")
	}
}

func TestAStreamOfSeveralPiecesIsWhole(t *testing.T) {
	l, w := writeLines(t, 3000), httptest.NewRecorder()
	require.NoError(t, (&stream{w: w, control: http.NewResponseController(w)}).copy(l, 1, 2999, true))
	all, err := os.ReadFile(l.path + textSuffix)
	require.NoError(t, err)
	require.Greater(t, len(all), 2*pieceSize)
	assert.Equal(t, slices.Collect(strings.Lines(string(all)))[1:2999], slices.Collect(strings.Lines(w.Body.String())))
	assert.EqualValues(t, w.Body.Len(), w.Result().ContentLength)
}

func FuzzOrder(f *testing.F) {
	f.Add(`{"spider": "idle", "args": {"a": [1, "b", true], "c": null}, "max_time": "1s", "depth": 0}`)
	f.Fuzz(func(t *testing.T, body string) {
		o, err := readBody[order](nil, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)), "")
		if err != nil {
			require.ErrorAs(t, err, new(refusal))
			return
		}
		stored, err := json.Marshal(o)
		require.NoError(t, err)
		var again order
		require.NoError(t, json.Unmarshal(stored, &again))
		assert.Equal(t, o.shown(), again.shown())
	})
}
