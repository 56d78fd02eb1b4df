package disk

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/trawl/trawl/engine/frontier/internal/schedule"
)

// journalSlot has room for the key of a request on any host that DNS can name, after two bytes of length.
const journalSlot = 320

// A journal is a file with the keys of the leased requests, which only a crash leaves behind. Pebble would hold them
// in the process until the next commit, too late for a request that kills it at once. The file is never synced, since
// no request is to blame for a loss of power.
type journal struct {
	file  *os.File
	slots map[*schedule.Lease]int64 // offsets
	free  []int64
}

// openJournal begins an empty journal, and returns the keys in the last one if its process crashed. Some may be of
// requests that had ended.
func openJournal(path string) (j *journal, keys []string, crashed bool, err error) {
	data, err := os.ReadFile(path)
	if crashed = err == nil; !crashed && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, false, err
	}
	for slot := range slices.Chunk(data, journalSlot) {
		if len(slot) < 2 {
			break
		}
		if end := 2 + int(binary.BigEndian.Uint16(slot)); end > 2 && end <= len(slot) {
			keys = append(keys, string(slot[2:end]))
		}
	}
	slices.Sort(keys)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	return &journal{file: file, slots: map[*schedule.Lease]int64{}}, slices.Compact(keys), crashed, err
}

// begin notes a lease. The spider's start is left out: it is under way for most of a job, and cannot run alone.
func (j *journal) begin(lease *schedule.Lease) error {
	key := queuePrefix(lease.Host) + string(lease.Key)
	if lease.Request.URL == "" || 2+len(key) > journalSlot {
		return nil
	}
	offset := int64(len(j.slots)) * journalSlot
	if last := len(j.free) - 1; last >= 0 {
		offset, j.free = j.free[last], j.free[:last]
	}
	j.slots[lease] = offset
	_, err := j.file.WriteAt(append(binary.BigEndian.AppendUint16(nil, uint16(len(key))), key...), offset)
	return err
}

// end frees a lease's slot without clearing it, which would cost another system call for each request.
func (j *journal) end(lease *schedule.Lease) {
	if offset, ok := j.slots[lease]; ok {
		delete(j.slots, lease)
		j.free = append(j.free, offset)
	}
}

func (j *journal) close() error { return errors.Join(j.file.Close(), os.Remove(j.file.Name())) }
