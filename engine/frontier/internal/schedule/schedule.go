// Package schedule decides which queued request goes next, for the frontiers in memory and on disk. It keeps a few
// words for each host; the requests themselves are in the queues that a frontier gives it.
package schedule

import (
	"fmt"
	"strings"
	"time"

	"github.com/trawl/trawl/engine/frontier/internal/codec"
	"github.com/trawl/trawl/engine/frontier/internal/gate"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
)

// Later names the queue of the requests that wait for their NotBefore. Every other queue has the name of its host.
const Later = "/later"

// bulkyBody is the size from which encoding a request saves little memory and costs much copying.
const bulkyBody = 1 << 10

// A Queue holds records in the order of their keys.
type Queue interface {
	// Put must not keep the slice.
	Put(key Key, record []byte)
	// First returns the lowest key that is not taken, or "".
	First() Key
	// Take appends the record of the first key to dst. A durable queue holds it, out of sight, until Remove.
	Take(dst []byte) ([]byte, error)
	// Remove forgets a record that was taken.
	Remove(key Key)
}

// Rules say in which order a host's requests of one priority go, and how they are kept.
type Rules struct {
	Shallowest   bool // first, and not the deepest
	LevelByLevel bool // none while a shallower one is leased or waits for its time
	Volatile     bool // the queues end with the process, so a record may stand for a request that the scheduler holds
}

// Counts are what a durable frontier stores of its scheduler.
type Counts struct {
	Pending int64 // requests that are queued, delayed or leased
	Serial  int64 // the last serial number given
}

// A Scheduler is not safe for concurrent use.
type Scheduler struct {
	Counts
	rules    Rules
	gate     *gate.Client
	newQueue func(name string) Queue
	later    Queue
	hosts    map[string]*host
	leases   map[uint64]*Lease            // by token
	bulky    map[[16]byte]*spider.Request // those whose record is only the ID
	buffer   []byte
}

type host struct {
	name   string
	queue  Queue
	ticket *gate.Ticket // set while the queue's first request may go
	leased int
	away   map[int]int // how many are leased or in the Later queue, by depth; only for LevelByLevel
}

// A Lease is a request that was handed out.
type Lease struct {
	ID      [16]byte
	Request *spider.Request
	Host    string
	Key     Key
	Token   uint64 // of the lease and of its slot
}

// New returns a scheduler with nothing queued. It calls newQueue for an empty queue whenever it has none of a name.
func New(client *gate.Client, rules Rules, newQueue func(name string) Queue) *Scheduler {
	return &Scheduler{
		rules: rules, gate: client, newQueue: newQueue, later: newQueue(Later),
		hosts: map[string]*host{}, leases: map[uint64]*Lease{}, bulky: map[[16]byte]*spider.Request{},
	}
}

// Add queues a request.
func (s *Scheduler) Add(id [16]byte, req *spider.Request) {
	s.Pending++
	s.Serial++
	s.put(id, req, s.Serial, time.Now())
}

func (s *Scheduler) put(id [16]byte, req *spider.Request, serial int64, now time.Time) {
	if s.buffer = append(s.buffer[:0], id[:]...); s.rules.Volatile && len(req.Body) >= bulkyBody {
		s.bulky[id] = req.Clone()
	} else {
		s.buffer = codec.AppendRequest(s.buffer, req)
	}
	h, depth := s.host(weburl.Host(req.URL)), int64(req.Trail.Depth)
	switch {
	case req.NotBefore.After(now):
		s.later.Put(makeKey(req.NotBefore.Unix(), int64(req.NotBefore.Nanosecond()), serial), s.buffer)
		s.countAway(h, req.Trail.Depth, 1)
		s.gate.Signal()
	case s.rules.Shallowest:
		h.queue.Put(makeKey(^int64(req.Priority), depth, serial), s.buffer)
	default:
		h.queue.Put(makeKey(^int64(req.Priority), -depth, serial), s.buffer)
	}
	s.review(h)
}

// Read returns what a queue's record holds.
func Read(record []byte) (id [16]byte, req *spider.Request, err error) {
	req, err = codec.Request(record[copy(id[:], record):])
	return id, req, err
}

func (s *Scheduler) take(q Queue) (key Key, id [16]byte, req *spider.Request, err error) {
	key = q.First()
	switch s.buffer, err = q.Take(s.buffer[:0]); {
	case err != nil:
	case s.rules.Volatile && len(s.buffer) == len(id):
		id = [16]byte(s.buffer)
		req = s.bulky[id]
		delete(s.bulky, id)
	default:
		id, req, err = Read(s.buffer)
	}
	return key, id, req, err
}

// Lease hands out at most n requests, and says how soon time alone may bring more, or 0.
func (s *Scheduler) Lease(n int) (leases []*Lease, wait time.Duration, err error) {
	now := time.Now()
	due, err := s.admitDue(now)
	if err != nil {
		return nil, 0, err
	}
	for len(leases) < n {
		name, token, ok := s.gate.Next(now)
		if !ok {
			break
		}
		h := s.hosts[name]
		lease := &Lease{Host: h.name, Token: token}
		if lease.Key, lease.ID, lease.Request, err = s.take(h.queue); err != nil {
			return nil, 0, err
		}
		leases, s.leases[token] = append(leases, lease), lease
		h.leased++
		s.countAway(h, lease.Key.depth(), 1)
		s.review(h)
	}
	if wait = s.gate.Wait(now); wait == 0 || 0 < due && due < wait {
		wait = due
	}
	return leases, wait, nil
}

// admitDue moves the requests whose time has come to their hosts, and returns the wait for the next one, or 0.
func (s *Scheduler) admitDue(now time.Time) (time.Duration, error) {
	for s.later.First() != "" {
		seconds, nanoseconds, serial := s.later.First().numbers()
		if wait := time.Unix(seconds, nanoseconds).Sub(now); wait > 0 {
			return wait, nil
		}
		key, id, req, err := s.take(s.later)
		if err != nil {
			return 0, err
		}
		s.later.Remove(key)
		s.countAway(s.host(weburl.Host(req.URL)), req.Trail.Depth, -1)
		s.put(id, req, serial, now)
	}
	return 0, nil
}

// Leased returns the lease with this token, or an error if it has ended.
func (s *Scheduler) Leased(token uint64) (*Lease, error) {
	if lease := s.leases[token]; lease != nil {
		return lease, nil
	}
	return nil, fmt.Errorf("lease %d has already ended", token)
}

// End ends a lease. If next is not nil, it is queued in the request's stead: on the same host, in its place.
func (s *Scheduler) End(lease *Lease, next *spider.Request) {
	delete(s.leases, lease.Token)
	h := s.hosts[lease.Host]
	h.queue.Remove(lease.Key)
	h.leased--
	s.countAway(h, lease.Key.depth(), -1)
	switch _, _, serial := lease.Key.numbers(); {
	case next == nil:
		if s.Pending--; s.Pending == 0 {
			s.gate.Signal()
		}
	case weburl.Host(next.URL) == h.name:
		s.put(lease.ID, next, serial, time.Now())
		return
	default:
		s.Serial++
		s.put(lease.ID, next, s.Serial, time.Now())
	}
	s.review(h)
}

// Untried reports whether req has come back as next without having been tried, as it does while its host's robots.txt
// is read.
func Untried(req, next *spider.Request) bool {
	return next.URL == req.URL && next.Trail.Tries == req.Trail.Tries &&
		next.Trail.Refusals == req.Trail.Refusals && len(next.Trail.Redirects) == len(req.Trail.Redirects)
}

// Close leaves the gate.
func (s *Scheduler) Close() {
	for _, h := range s.hosts {
		if h.ticket != nil {
			h.ticket.Drop()
			h.ticket = nil
		}
	}
	s.gate.Close()
}

func (s *Scheduler) host(name string) *host {
	h := s.hosts[name]
	if h == nil {
		name = strings.Clone(name) // or it would keep a whole URL alive
		h = &host{name: name, queue: s.newQueue(name)}
		s.hosts[name] = h
	}
	return h
}

func (s *Scheduler) countAway(h *host, depth, n int) {
	if !s.rules.LevelByLevel {
		return
	}
	if h.away == nil {
		h.away = map[int]int{}
	}
	if h.away[depth] += n; h.away[depth] == 0 {
		delete(h.away, depth)
	}
}

// review gives h a ticket if its first request may go and takes it away if not. It forgets a host with nothing left.
func (s *Scheduler) review(h *host) {
	first := h.queue.First()
	wanted := first != ""
	for depth := range h.away {
		wanted = wanted && first.depth() <= depth
	}
	switch {
	case wanted && h.ticket == nil:
		h.ticket = s.gate.Want(h.name)
	case !wanted && h.ticket != nil:
		h.ticket.Drop()
		h.ticket = nil
	}
	if first == "" && h.leased == 0 && len(h.away) == 0 {
		delete(s.hosts, h.name)
	}
}
