package redis

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/rueidis"

	"github.com/trawl/trawl/engine/frontier"
)

// format is the version of the keys, the scripts and the stored requests.
const format = "1"

var errNoJob = errors.New("there is no such job")

// A run is the description of a job's current run, which its first partition holds.
type run struct {
	ID      frontier.ID `json:"-"`
	Started time.Time   `json:"-"`
	Whole   bool        `json:"-"` // every partition has been set up

	Spider string         `json:"spider"`
	Input  string         `json:"input"` // hashed
	Shape  string         `json:"shape"` // hashed; empty if an earlier version began the run
	Order  frontier.Order `json:"order"`
	Tags   []tag          `json:"tags"`

	StripsTracking bool `json:"strips_tracking"` // its IDs are those of frontier.Fingerprint

	Later       bool          `json:"later"` // it is not the job's first
	Incremental bool          `json:"incremental"`
	Expiry      time.Duration `json:"expiry"`
}

func (r run) name() string {
	if r.ID == (frontier.ID{}) {
		return ""
	}
	return hex.EncodeToString(r.ID[:])
}

func randomID() (id frontier.ID) {
	_, _ = rand.Read(id[:]) // never fails
	return id
}

// readRun returns the current run. If the spider is named, the job must be its.
func (s *server) readRun(ctx context.Context, spider string) (run, error) {
	var r run
	meta, err := s.read(ctx, "HMGET", s.rootTag().key("meta"), "run", "format", "started", "about", "whole")
	switch {
	case err != nil:
		return r, err
	case meta.at(0).text() == "":
		return r, s.errorf("%w", errNoJob)
	case meta.at(1).text() != format:
		return r, s.errorf("it has format %s and this program reads format %s; use a newer Trawl, "+
			"or name another job with --job", meta.at(1).text(), format)
	}
	id, err := hex.DecodeString(meta.at(0).text())
	if err := errors.Join(err, json.Unmarshal([]byte(meta.at(3).text()), &r)); err != nil {
		return r, s.errorf("its description is damaged: %w", err)
	}
	copy(r.ID[:], id)
	r.Started, r.Whole = time.UnixMicro(meta.at(2).int()), meta.at(4).text() == r.name()
	if spider != "" && spider != r.Spider {
		return r, s.errorf("it belongs to the spider %q, not %q; name another job with --job", r.Spider, spider)
	}
	return r, nil
}

// openRun returns the run to work on, and whether this call has begun it. Of workers that start together, one begins
// it; any of them may set up the partitions, so a death in between does no harm.
func (s *server) openRun(ctx context.Context, opts frontier.Options) (_ run, created bool, _ error) {
	if err := s.inspect(ctx); err != nil {
		return run{}, false, err
	}
	hash := func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
	input, former := hash(s.settings.Input), hash(cmp.Or(s.settings.FormerInput, s.settings.Input))
	r, err := s.readRun(ctx, opts.Spider)
	create := errors.Is(err, errNoJob)
	if create {
		r.Tags, err = s.newTags(cmp.Or(s.settings.Partitions, min(s.primaries(ctx), maxPartitions))), nil
	} else if err == nil && (s.settings.Again || s.settings.Incremental || opts.Again) {
		create, err = s.isOver(ctx, r)
	}
	if err == nil && create {
		fresh := run{ID: randomID(), Spider: opts.Spider, Input: input, Order: opts.Order, Tags: r.Tags}
		fresh.Later, fresh.Incremental, fresh.Expiry = r.name() != "", s.settings.Incremental, s.settings.Expiry
		fresh.Shape = hash(s.settings.Shape)
		fresh.Incremental = fresh.Incremental && !opts.Revalidate && cmp.Or(r.Shape, fresh.Shape) == fresh.Shape
		fresh.StripsTracking = r.StripsTracking || !fresh.Later || !fresh.Incremental // else it needs the old history
		if created, err = s.begin(ctx, fresh, 0, r.name()); err == nil {
			r, err = s.readRun(ctx, opts.Spider)
		}
	}
	if err == nil && r.Input != input && r.Input != former {
		err = s.errorf("it was begun with other start URLs or arguments, or flags such as --field or --depth; " +
			"name another job with --job, or add URLs to this one with push")
	}
	if err == nil && !r.Whole {
		err = s.complete(ctx, r)
	}
	if err == nil && r.Order != opts.Order {
		s.log.Warn("the job keeps the order of crawling that its run began with", "job", s.settings.Job)
	}
	return r, created, err
}

// begin sets a partition up for a run, if it still has the run that is to be replaced.
func (s *server) begin(ctx context.Context, r run, partition int, replace string) (bool, error) {
	about, err := json.Marshal(r)
	if err != nil {
		return false, err
	}
	args := []string{
		replace, r.name(), "format", format, "about", string(about),
		"partition", strconv.Itoa(partition), "levels", flag(r.Order == frontier.LevelByLevel),
	}
	done, err := s.withRetry(ctx, func(ctx context.Context) rueidis.RedisResult {
		return script("open").Exec(ctx, s.client, r.Tags[partition].runKeys(), args)
	})
	return done.int() == 1, err
}

// complete sets up the partitions after the first. From then on, one that lacks the run has lost it.
func (s *server) complete(ctx context.Context, r run) error {
	for i := 1; i < len(r.Tags); i++ {
		old, err := s.read(ctx, "HGET", r.Tags[i].key("meta"), "run")
		if err != nil {
			return err
		}
		if _, err := s.begin(ctx, r, i, old.text()); err != nil {
			return err
		}
	}
	_, err := s.withRetry(ctx, func(ctx context.Context) rueidis.RedisResult {
		set := s.client.B().Hset().Key(r.Tags[0].key("meta")).FieldValue().FieldValue("whole", r.name())
		return s.client.Do(ctx, set.Build())
	})
	return err
}

// isOver reports whether a run has had requests, has none left, and has no workers.
func (s *server) isOver(ctx context.Context, r run) (bool, error) {
	if !r.Whole {
		return false, nil
	}
	pending, added, err := s.readCounts(ctx, r)
	if err != nil || pending > 0 || added == 0 {
		return false, err
	}
	clock, err := s.withRetry(ctx, func(ctx context.Context) rueidis.RedisResult {
		return s.client.Do(ctx, s.client.B().Time().Build())
	})
	if err != nil {
		return false, err
	}
	skew, err := s.read(ctx, "HGET", r.Tags[0].key("meta"), "skew")
	if err != nil {
		return false, err
	}
	now := clock.at(0).int()*1e6 + clock.at(1).int() + skew.int()
	workers, err := s.read(ctx, "ZCOUNT", r.Tags[0].key("workers"), itoa(now), "+inf")
	return err == nil && workers.int() == 0, err
}

// readCounts returns how many requests of a run are pending, and how many were ever added.
func (s *server) readCounts(ctx context.Context, r run) (pending, added int64, _ error) {
	for _, t := range r.Tags {
		meta, err := s.read(ctx, "HMGET", t.key("meta"), "run", "pending", "added")
		if err != nil {
			return 0, 0, err
		}
		if meta.at(0).text() != r.name() {
			return 0, 0, s.lost()
		}
		pending, added = pending+meta.at(1).int(), added+meta.at(2).int()
	}
	return pending, added, nil
}

func (s *server) lost() error {
	return s.errorf("the server has lost the job or a part of it, as after a flush or a restart without " +
		"appendonly yes; the crawl is incomplete")
}

func (s *server) readTally(ctx context.Context, r run) (frontier.Tally, error) {
	tally := frontier.Tally{}
	for _, t := range r.Tags {
		hash, err := s.read(ctx, "HGETALL", t.key("tally"))
		if err != nil {
			return nil, err
		}
		counts, err := hash.message.AsIntMap()
		if err != nil {
			return nil, s.errorf("its tally is damaged: %w", err)
		}
		for field, n := range counts {
			if n != 0 {
				tally[counterOf(field)] += n
			}
		}
	}
	return tally, nil
}
