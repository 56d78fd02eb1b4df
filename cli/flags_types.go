package cli

import (
	"fmt"
	gotoken "go/token"
	"maps"
	"slices"
	"strings"

	"github.com/trawl/trawl/engine"
	placeholders "github.com/trawl/trawl/internal/placeholder"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/scraper/fill"
)

// What --columns, --key and --table say of single types of item: Book.title, Book.sku and Book=books.

// splitByType returns the fields that are for all items, and for each type that is named, those and its own.
func splitByType(p *plan, names []string) (common []string, byType map[string][]string, err error) {
	if !slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, ".") }) {
		return names, nil, nil
	}
	program, err := p.recipe.Build(p.args)
	if err != nil {
		return nil, nil, err
	}
	byType = map[string][]string{}
	for _, name := range names {
		itemType, field, typed := strings.Cut(name, ".")
		if typed && gotoken.IsIdentifier(itemType) && !slices.Contains(program.Fields, name) {
			if byType[itemType] == nil {
				byType[itemType] = slices.Clone(common)
			}
			byType[itemType] = append(byType[itemType], field)
			continue
		}
		common = append(common, name)
		for itemType := range byType {
			byType[itemType] = append(byType[itemType], name)
		}
	}
	if len(byType) > 0 {
		byType[""] = names // A map has no type's name, so its fields may have dots in theirs.
	}
	return common, byType, nil
}

// tables returns the options of a database's sinks: one for each type that is named, and one for all other items.
func (t *databaseTopic) tables(p *plan, address string, columns []string) (all []scraper.TableOptions, err error) {
	rest, named := t.options, map[string]string{}
	for _, table := range t.tableFlags {
		itemType, name, typed := strings.Cut(table, "=")
		if !typed || !gotoken.IsIdentifier(itemType) {
			itemType, name = "", table
		}
		if _, twice := named[itemType]; twice || name != "" && slices.Contains(slices.Collect(maps.Values(named)), name) {
			return nil, fmt.Errorf("--table %s: give each type one table, and each table one type", table)
		}
		named[itemType] = name
	}
	rest.Table = named[""]
	var keys, fields map[string][]string
	if rest.Key, keys, err = splitByType(p, rest.Key); err != nil {
		return nil, err
	}
	if rest.Fields, fields, err = splitByType(p, columns); err != nil {
		return nil, err
	}
	types := slices.AppendSeq(slices.AppendSeq(slices.Collect(maps.Keys(named)), maps.Keys(keys)), maps.Keys(fields))
	slices.Sort(types)
	rest.Except = slices.DeleteFunc(slices.Compact(types), func(itemType string) bool { return itemType == "" })
	if rest.Table == "" && len(rest.Except) > 0 && !strings.Contains(address, placeholders.Type) {
		rest.Table = placeholders.Type
	}
	for _, itemType := range rest.Except {
		own := rest
		own.Type, own.Except, own.Table = itemType, nil, placeholders.FillType(rest.Table, itemType)
		if table := named[itemType]; table != "" {
			own.Table = table
		} else if !strings.Contains(address+rest.Table, placeholders.Type) {
			return nil, fmt.Errorf("%s has a key or columns of its own, so it needs a table too; add --table %[1]s=NAME", itemType)
		}
		if key := keys[itemType]; key != nil {
			own.Key = key
		}
		if chosen := fields[itemType]; chosen != nil {
			own.Fields = chosen
		}
		all = append(all, own)
	}
	t.types = rest.Except
	return append(all, rest), nil
}

// unseenTypes warns of a type that the flags name and no item had, as after a typo.
func (t *databaseTopic) unseenTypes(stats engine.Stats, rates []fill.Rate) (lines []string) {
	for _, itemType := range t.types {
		if !stats.NothingToDo && !slices.ContainsFunc(rates, func(r fill.Rate) bool { return r.Type == itemType }) {
			lines = append(lines, summaryLine("warning", fmt.Sprintf("no item had the type %s, which the flags name", itemType)))
		}
	}
	return lines
}
