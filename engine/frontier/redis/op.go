package redis

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/trawl/trawl/internal/wake"
)

// batchSize is the most entries, results or leases in one operation. The server does nothing else meanwhile.
const batchSize = 500

// An op is one operation of the exchange script: its name and arguments, and then its reply.
type op struct {
	args []string
	// kept says that it may be repeated at no harm, and must be if the server forgets it.
	kept bool

	to    *partition
	done  chan struct{}
	reply reply
}

func newOp(args ...string) *op { return &op{args: args} }

func kept(args ...string) *op { return &op{args: args, kept: true} }

func (o *op) add(args ...string) *op {
	o.args = append(o.args, args...)
	return o
}

// wait returns the reply. If ctx ends first, the operation still takes place.
func (o *op) wait(ctx context.Context) (reply, error) {
	select {
	case <-o.done:
	case <-ctx.Done():
	case <-o.to.alive.Done():
	}
	select {
	case <-o.done: // a reply that is here counts, whatever else has happened
		return o.reply, nil
	default:
		return reply{}, cmp.Or(ctx.Err(), context.Cause(o.to.alive))
	}
}

func waitAll(ctx context.Context, ops []*op) error {
	for _, o := range ops {
		if _, err := o.wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

// A fanOut sorts the elements of a list into operations that take a count and then each element's arguments.
type fanOut struct {
	name      string
	kept      bool
	unhurried bool // the operations may linger

	open    map[route]*portion
	batches []*portion
}

// A route is the partition that an element goes to, and the one that keeps a copy of it, if any.
type route struct{ to, copyAt *partition }

// A portion is one such operation.
type portion struct {
	*op

	copyAt  *partition
	indexes []int // of its elements in the list
}

// next returns the operation to which the arguments of element i are to be added.
func (f *fanOut) next(r route, i int) *op {
	b := f.open[r]
	if b == nil || len(b.indexes) == batchSize {
		if f.open == nil {
			f.open = map[route]*portion{}
		}
		b = &portion{op: &op{args: append(make([]string, 0, 64), f.name, ""), kept: f.kept, to: r.to}, copyAt: r.copyAt}
		f.open[r], f.batches = b, append(f.batches, b)
	}
	b.indexes = append(b.indexes, i)
	return b.op
}

// run sends the operations, and calls each with an element's index and its part of the reply.
func (f *fanOut) run(ctx context.Context, each func(i int, r reply)) error {
	for _, b := range f.batches {
		b.args[1] = strconv.Itoa(len(b.indexes))
		if b.to.sendSoon(b.op); !f.unhurried {
			wake.Send(b.to.kick)
		}
		if b.copyAt != nil {
			b.copyAt.keepCopy(b.op)
		}
	}
	for _, b := range f.batches {
		reply, err := b.wait(ctx)
		if err != nil {
			return err
		}
		for at, i := range b.indexes {
			each(i, reply.at(at))
		}
	}
	return nil
}

func itoa(n int64) string { return strconv.FormatInt(n, 10) }

// micros rounds up, so that nothing happens early. A time of decades is cut to stay within the script's range.
func micros(d time.Duration) int64 {
	const longest = 30 * 365 * 24 * time.Hour
	return (min(max(d, 0), longest) + time.Microsecond - 1).Microseconds()
}

func flag(set bool) string {
	if set {
		return "1"
	}
	return "0"
}
