package redis

import (
	"slices"
	"time"
)

// journalSpan is well above the two seconds that a server with appendfsync everysec can lose with its power, and above
// the usual lag of a replica that takes over.
const journalSpan = 10 * time.Second

// A journal holds the recent operations that must be repeated if the server forgets them.
type journal struct {
	entries []journalEntry
	dropped int64 // the newest exchange whose operations are no longer here
}

type journalEntry struct {
	serial int64
	at     time.Time
	args   []string
}

// record notes an exchange that the server has answered.
func (j *journal) record(serial int64, ops []*op) {
	now := time.Now()
	for len(j.entries) > 0 && now.Sub(j.entries[0].at) > journalSpan {
		j.dropped = j.entries[0].serial
		j.entries[0], j.entries = journalEntry{}, j.entries[1:]
	}
	for _, o := range ops {
		if o.kept {
			j.entries = append(j.entries, journalEntry{serial, now, o.args})
		}
	}
}

// rewind removes and returns the operations after the exchange last. It reports false if some are no longer here.
func (j *journal) rewind(last int64) ([]*op, bool) {
	var ops []*op
	j.entries = slices.DeleteFunc(j.entries, func(e journalEntry) bool {
		if e.serial > last {
			ops = append(ops, kept(e.args...))
		}
		return e.serial > last
	})
	return ops, j.dropped <= last
}
