package frontier

import (
	"context"
	"iter"
	"time"

	"github.com/trawl/trawl/spider"
)

// Stored is a frontier whose job can be looked into and repaired. These methods work without Open, and fail if there
// is no job.
type Stored interface {
	Frontier
	Status(ctx context.Context) (Status, error)
	// Failed lists the failed requests of the current run.
	Failed(ctx context.Context) iter.Seq2[Failure, error]
	// Retry queues the failed requests again, with fresh tries and their progress, takes them out of the tally's
	// failed counts, and returns how many there were.
	Retry(ctx context.Context) (int64, error)
}

// A Scanner is a durable frontier that can list its state, as a run that gives only changes needs. There a nil value
// in a checkpoint deletes its key.
type Scanner interface {
	// Scan yields the committed values whose keys begin with prefix, in any order and in flat memory. It may yield a
	// key twice, and may miss what is committed meanwhile.
	Scan(ctx context.Context, prefix string) iter.Seq2[Value, error]
}

// A Value is one of a job's state.
type Value struct {
	Key  string
	Data []byte
}

// Runs says what to do with a job on disk. By default, an unfinished run is resumed and a finished one is left alone.
type Runs struct {
	// Again begins a new run if the last one is finished. It keeps the cookies and the values that callbacks saved.
	Again bool
	// Abandon begins a new run even if the last one is unfinished, unless its outbox still holds items.
	Abandon bool
	// Incremental is Again, with a run that skips the pages that gave items before. It still fetches start requests,
	// pages that lead to others, those that failed, and those whose request has Revisit or a later Modified.
	Incremental bool
	// Expiry, if set, makes an incremental run fetch a page again once its items are this old.
	Expiry time.Duration
	// Input stands for what the spider was asked to do, such as its start URLs and arguments. A run is resumed only
	// with the Input that it began with. Only a hash of it is stored.
	Input string
	// Shape stands for the part of Input that decides what a page gives. A new run with another Shape than the last
	// is not incremental, since what earlier runs took from a page is not what this one would.
	Shape string
	// FormerInput, if set, is what an earlier version of the program gave as Input for the same task. A run that began
	// with it is resumed too.
	FormerInput string
}

// A Status is the state of a stored job's current run.
type Status struct {
	Spider  string
	Started time.Time
	Pending int64 // as in [Offer]
	Tally   Tally
}

// A Failure is a stored request that has failed.
type Failure struct {
	Request *spider.Request
	Cause   string
	Detail  string
}

// Again returns the request with fresh tries.
func (f Failure) Again() *spider.Request {
	req := *f.Request
	req.Trail.Tries, req.Trail.Refusals, req.Trail.Requeues, req.NotBefore = 0, 0, 0, time.Time{}
	req.Trail.Retried++
	return &req
}
