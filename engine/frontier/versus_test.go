package frontier_test

import (
	"cmp"
	"container/heap"
	"testing"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/engine/frontier/internal/versus"
	"github.com/trawl/trawl/internal/weburl"
)

// The library's side has no slots or pace, and keeps each request as it came, at several times the memory.
func BenchmarkVersus(b *testing.B) {
	versus.Run(b, 20_000, func(*testing.B) frontier.Frontier { return frontier.NewMemory() },
		func(*testing.B) versus.Queue {
			return &heaps{seen: map[frontier.ID]struct{}{}, hosts: map[string]*ranking{}}
		})
}

// heaps is a map of the IDs seen, and a heap for each host.
type heaps struct {
	seen  map[frontier.ID]struct{}
	hosts map[string]*ranking
	turns versus.Turns
}

func (q *heaps) Push(entries []frontier.Entry) {
	for _, e := range entries {
		if _, seen := q.seen[e.ID]; seen {
			continue
		}
		q.seen[e.ID] = struct{}{}
		host := weburl.Host(e.Request.URL)
		if q.hosts[host] == nil {
			q.hosts[host] = &ranking{}
		}
		heap.Push(q.hosts[host], &ranked{e, len(q.seen)})
		q.turns.Add(host)
	}
}

func (q *heaps) Take(n int) []frontier.Entry {
	taken := make([]frontier.Entry, 0, n)
	for _, host := range q.turns.Next(n) {
		taken = append(taken, heap.Pop(q.hosts[host]).(*ranked).Entry)
	}
	return taken
}

func (*heaps) Done()  {}
func (*heaps) Close() {}

type ranked struct {
	frontier.Entry

	serial int
}

type ranking []*ranked

func (r *ranking) Len() int      { return len(*r) }
func (r *ranking) Swap(i, j int) { (*r)[i], (*r)[j] = (*r)[j], (*r)[i] }
func (r *ranking) Push(v any)    { *r = append(*r, v.(*ranked)) }

func (r *ranking) Less(i, j int) bool {
	a, b := (*r)[i], (*r)[j]
	return cmp.Or(b.Request.Priority-a.Request.Priority, b.Request.Trail.Depth-a.Request.Trail.Depth,
		a.serial-b.serial) < 0
}

func (r *ranking) Pop() any {
	last := (*r)[len(*r)-1]
	*r = (*r)[:len(*r)-1]
	return last
}
