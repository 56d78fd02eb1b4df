package disk

import (
	"sync"
	"time"
)

// rests are the ends of the hosts' rests that the store does not have yet. They have a lock of their own, since a slot
// is given back without waiting for the store.
type rests struct {
	mu   sync.Mutex
	ends map[string]time.Time
}

func (r *rests) note(host string, rest time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ends == nil {
		r.ends = map[string]time.Time{}
	}
	if end := time.Now().Add(rest); end.After(r.ends[host]) {
		r.ends[host] = end
	}
}

func (j *job) saveRests() {
	j.rests.mu.Lock()
	ends := j.rests.ends
	j.rests.ends = nil
	j.rests.mu.Unlock()
	for host, end := range ends {
		var stored int64
		if j.store.decode(j.store.get(restKeys+host), &stored); end.UnixMilli() >= stored {
			j.store.set(restKeys+host, j.store.encode(end.UnixMilli()+1))
		}
	}
}

// restoreRests also forgets those that are over.
func (j *job) restoreRests() {
	for host, value := range j.store.scan(restKeys) {
		var stored int64
		j.store.decode(value, &stored)
		if end := time.UnixMilli(stored); time.Until(end) > 0 {
			j.gate.Rest(host, end)
		} else {
			j.store.set(restKeys+host, nil)
		}
	}
}
