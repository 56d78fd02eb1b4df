package frontier

import (
	"context"
	"iter"
	"time"

	"github.com/trawl/trawl/spider"
)

// Stored is a frontier whose job can be looked into and mended. These methods work without Open, and fail if there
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

// A Status is the state of a stored job's current run.
type Status struct {
	Spider  string
	Started time.Time
	Pending int64 // queued, delayed or leased
	Tally   Tally
}

// A Failure is a stored request that has failed.
type Failure struct {
	Request *spider.Request
	Cause   string
	Detail  string
}
