package spidertest

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/textfile"
	"github.com/trawl/trawl/scraper"
)

// shownDifferences bounds the report on a golden file.
const shownDifferences = 10

// Golden fails the test unless items are those in a JSON Lines file. The order of items and of their fields does not
// matter. It also fails if there are no items, for an empty file would pass a spider that finds nothing.
//
// If there is no such file it is written, and the test fails once so that you look at it. To accept a change, delete
// the file, or run "go test -update" in a package that defines that flag:
//
//	var _ = flag.Bool("update", false, "rewrite the golden files")
func Golden[T any](t testing.TB, file string, items []T) {
	t.Helper()
	if len(items) == 0 {
		t.Fatalf("there are no items for %s; if that is right, assert it without a golden file", file)
	}
	lines := make([]string, len(items))
	for i, value := range items {
		item, err := scraper.NewItem(value)
		if err != nil {
			t.Fatal(err)
		}
		lines[i] = string(item.JSON) + "\n"
	}
	slices.Sort(lines)
	got := strings.Join(lines, "")

	want, err := textfile.Read(file)
	update := flag.Lookup("update")
	if asked := update != nil && update.Value.String() == "true"; asked || errors.Is(err, fs.ErrNotExist) {
		err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o777), os.WriteFile(file, []byte(got), 0o666))
		if err != nil {
			t.Fatal(err)
		}
		if !asked {
			t.Errorf("%s was missing and now has these %d items; check them and run the test again", file, len(items))
		}
		return
	}
	var report string
	if err == nil {
		report, err = compare(want, got)
	}
	if err != nil {
		t.Fatalf("%s: %v", file, err)
	}
	if report != "" {
		t.Errorf("the items (+) differ from %s (-); to accept them, delete that file or use -update\n%s", file, report)
	}
}

// A record is an item's JSON with sorted keys, whole and by field.
type record struct {
	text   string
	fields map[string]string
}

func readRecords(text string) (records []record, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	for {
		var value any
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return records, nil
		} else if err != nil {
			return nil, fmt.Errorf("item %d: %w", len(records)+1, err)
		}
		r := record{text: encode(value), fields: map[string]string{}}
		object, _ := value.(map[string]any)
		for name, field := range object {
			r.fields[name] = encode(field)
		}
		records = append(records, r)
	}
}

func encode(decoded any) string {
	item, _ := scraper.NewItem(decoded) // what came from JSON can go back
	return string(item.JSON)
}

// compare shows each missing item beside the unexpected one that is most like it, and returns "" if there are none.
func compare(wantText, gotText string) (string, error) {
	want, badWant := readRecords(wantText)
	got, badGot := readRecords(gotText)
	if err := errors.Join(badWant, badGot); err != nil {
		return "", err
	}
	missing, extra := without(want, got), without(got, want)
	var report bytes.Buffer
	for range shownDifferences {
		switch {
		case len(missing) > 0:
			if i := closest(missing[0], extra); i >= 0 {
				writeChange(&report, missing[0], extra[i])
				extra = slices.Delete(extra, i, i+1)
			} else {
				fmt.Fprintf(&report, "- %s\n", missing[0].text)
			}
			missing = missing[1:]
		case len(extra) > 0:
			fmt.Fprintf(&report, "+ %s\n", extra[0].text)
			extra = extra[1:]
		}
	}
	if len(missing)+len(extra) > 0 {
		fmt.Fprintf(&report, "and %d more missing, %d more unexpected\n", len(missing), len(extra))
	}
	return report.String(), nil
}

// without returns the records that are left when each of others has cancelled one equal to it.
func without(records, others []record) (left []record) {
	counts := map[string]int{}
	for _, other := range others {
		counts[other.text]++
	}
	for _, r := range records {
		if counts[r.text]--; counts[r.text] < 0 {
			left = append(left, r)
		}
	}
	return left
}

// closest returns the index of the candidate that shares the most fields with r, or -1 if none shares half.
func closest(r record, candidates []record) int {
	best, most := -1, max(len(r.fields)-1, 0)/2
	for i, candidate := range candidates {
		shared := 0
		for name, value := range r.fields {
			if candidate.fields[name] == value {
				shared++
			}
		}
		if shared > most {
			best, most = i, shared
		}
	}
	return best
}

func writeChange(w io.Writer, want, got record) {
	fmt.Fprintf(w, "in %.100s\n", want.text)
	names := maps.Clone(want.fields)
	maps.Copy(names, got.fields)
	for _, name := range slices.Sorted(maps.Keys(names)) {
		before, after := want.fields[name], got.fields[name]
		if before != after && before != "" {
			fmt.Fprintf(w, "  - %s: %s\n", name, before)
		}
		if before != after && after != "" {
			fmt.Fprintf(w, "  + %s: %s\n", name, after)
		}
	}
}
