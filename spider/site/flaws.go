package site

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/running"
	"github.com/trawl/trawl/spider"
)

// A flawed value is one that could not be read whole. It stands in its item until that enters the pipeline, which
// alone can count one item as lost.
type flawed struct {
	value    any
	fault    string
	required bool // the item is not to be written
}

func (f flawed) MarshalJSON() ([]byte, error) { return appendJSON(nil, f.value) }

// require marks the required fields that an item lacks.
func (k *kind) require(item Item, url string) Item {
	for _, name := range k.Required {
		flaw, isFlawed := item.Get(name).(flawed)
		if !isFlawed && isBlank(item.Get(name)) {
			flaw, isFlawed = flawed{fault: fmt.Sprintf("field %s on %s: it is required, and has no value", name, url)}, true
		}
		if flaw.required = true; isFlawed {
			item = item.With(name, flaw)
		}
	}
	return item
}

func isBlank(value any) bool {
	switch value := value.(type) {
	case string:
		return strings.TrimSpace(value) == ""
	case []string:
		return len(value) == 0
	case []any:
		return len(value) == 0
	}
	return value == nil
}

// Settle is for the engine. An item with a flaw is a loss, and is written unless that field is required.
func (it Item) Settle(running.Only) (any, error) {
	var faults []string
	required := false
	for i, f := range it {
		if flaw, ok := f.Value.(flawed); ok {
			if faults == nil {
				it = slices.Clone(it) // an emitted item may still be read
			}
			it[i].Value, faults, required = flaw.value, append(faults, flaw.fault), required || flaw.required
		}
	}
	if faults == nil {
		return nil, nil //nolint:nilnil // most items have no flaw, and stay as they are
	}
	err := errors.New(strings.Join(faults, "; "))
	if !required {
		err = spider.Incomplete(err)
	}
	return it, err
}
