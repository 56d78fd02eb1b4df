package redis

import (
	"context"
	"encoding/binary"
	"iter"
	"strconv"
	"strings"

	"github.com/trawl/trawl/engine/frontier"
)

// stampSize is the length of the time before each value of the state. A value lies in the partition of the result
// that saved it, so that both count or neither does, and the newest of a key's values is the one in force.
const stampSize = 8

func (f *Frontier) packState(state map[string][]byte) string {
	var packed []byte
	for key, value := range state {
		stamp := f.stampAfter(f.parts[0].view().serverTime())
		stamped := append(binary.BigEndian.AppendUint64(nil, uint64(stamp)), value...)
		if value == nil && len(f.parts) == 1 { // no other partition has an older value to overrule
			stamped = nil
		}
		packed = pack(packed, key, flag(lasts(key))+string(stamped))
	}
	return string(packed)
}

func lasts(key string) bool { return strings.HasPrefix(key, frontier.PersistentPrefix) }

// stampAfter returns a stamp that is later than t and than all that this worker has made.
func (f *Frontier) stampAfter(t int64) int64 {
	for {
		old := f.stamp.Load()
		if stamp := max(old, t) + 1; f.stamp.CompareAndSwap(old, stamp) {
			return stamp
		}
	}
}

// Load implements [frontier.Frontier].
func (f *Frontier) Load(ctx context.Context, key string) ([]byte, error) {
	newest, err := f.newest(ctx, key)
	return f.unstamp(newest), err
}

func (f *Frontier) newest(ctx context.Context, key string) (stamped string, _ error) {
	for _, t := range f.run.Tags {
		value, err := f.read(ctx, "HGET", t.key(hashOf(key)), key)
		if err != nil {
			return "", err
		}
		stamped = max(stamped, value.text())
	}
	return stamped, nil
}

func hashOf(key string) string {
	if lasts(key) {
		return "saved"
	}
	return "state"
}

// unstamp returns a stored value without its stamp, or nil. What this worker saves from now on is newer.
func (f *Frontier) unstamp(stamped string) []byte {
	if len(stamped) <= stampSize {
		return nil
	}
	value := []byte(stamped)
	f.stampAfter(int64(binary.BigEndian.Uint64(value)))
	return value[stampSize:]
}

var _ frontier.Scanner = (*Frontier)(nil)

// Scan implements [frontier.Scanner].
func (f *Frontier) Scan(ctx context.Context, prefix string) iter.Seq2[frontier.Value, error] {
	return func(yield func(frontier.Value, error) bool) {
		for i, cursor := 0, "0"; i < len(f.run.Tags); {
			page, err := f.read(ctx, "HSCAN", f.run.Tags[i].key(hashOf(prefix)), cursor,
				"MATCH", globEscaper.Replace(prefix)+"*", "COUNT", strconv.Itoa(batchSize))
			for at := 0; err == nil && at < page.at(1).len(); at += 2 {
				value := frontier.Value{Key: page.at(1).at(at).text(), Data: f.unstamp(page.at(1).at(at + 1).text())}
				if len(f.run.Tags) > 1 && value.Data != nil {
					value.Data, err = f.inForce(ctx, value.Key, page.at(1).at(at+1).text())
				}
				if err == nil && value.Data != nil && !yield(value, nil) {
					return
				}
			}
			if err != nil {
				yield(frontier.Value{}, err)
				return
			}
			if cursor = page.at(0).text(); cursor == "0" {
				i++
			}
		}
	}
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

// inForce returns a partition's value of a key, or nil if another has a newer one.
func (f *Frontier) inForce(ctx context.Context, key, stamped string) ([]byte, error) {
	if newest, err := f.newest(ctx, key); err != nil || newest != stamped {
		return nil, err
	}
	return f.unstamp(stamped), nil
}
