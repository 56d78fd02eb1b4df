package feed

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/trawl/trawl/internal/filename"
	"github.com/trawl/trawl/scraper"
)

// The placeholders of a feed's path.
const (
	spiderSlot = "{spider}"
	timeSlot   = "{time}"
	typeSlot   = "{type}"
	batchSlot  = "{batch}"
)

// checkPattern returns path with a place for the batch, if the feed rotates.
func checkPattern(path string, rotates bool) (string, error) {
	for _, slot := range regexp.MustCompile(`\{\w+\}|%\(\w+\)\d*[sd]`).FindAllString(path, -1) {
		if slot != spiderSlot && slot != timeSlot && slot != typeSlot && slot != batchSlot {
			return "", fmt.Errorf("unknown placeholder %s; use {spider}, {time}, {type} or {batch}", slot)
		}
	}
	dir, name := filepath.Split(path)
	switch numbered := strings.Contains(name, batchSlot); {
	case strings.Contains(dir, typeSlot) || strings.Contains(dir, batchSlot):
		return "", fmt.Errorf("%s and %s belong in the file's name, not its folder's", typeSlot, batchSlot)
	case numbered && !rotates:
		return "", fmt.Errorf("%s needs a limit on the items or the size of a batch", batchSlot)
	case rotates && !numbered:
		stem := name
		if findCodec(strings.ToLower(filepath.Ext(stem))) != nil {
			stem = strings.TrimSuffix(stem, filepath.Ext(stem))
		}
		stem = strings.TrimSuffix(stem, filepath.Ext(stem))
		return dir + stem + "-" + batchSlot + name[len(stem):], nil
	}
	return path, nil
}

func fillJob(path string, job scraper.Job) string {
	started := job.Started.UTC().Format("2006-01-02T15-04-05")
	return strings.NewReplacer(spiderSlot, filename.Part(job.Spider), timeSlot, started).Replace(path)
}

func fillBatch(name string, batch int) string {
	return strings.ReplaceAll(name, batchSlot, fmt.Sprintf("%05d", batch))
}

// batchOf returns the number with which pattern gives name.
func batchOf(pattern, name string) (batch int, ok bool) {
	before, _, numbered := strings.Cut(pattern, batchSlot)
	if !numbered {
		return 1, name == pattern
	}
	rest := strings.TrimPrefix(name, before)
	for n := 1; n <= len(rest); n++ {
		if batch, err := strconv.Atoi(rest[:n]); err == nil && batch > 0 && fillBatch(pattern, batch) == name {
			return batch, true
		}
	}
	return 0, false
}
