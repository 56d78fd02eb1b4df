package engine

// Changes says how a run compares its items with those of the job's earlier runs. Each item that differs is written
// with the field "change": "new", "changed" or "removed". If the last run is finished, a new one begins.
type Changes struct {
	// Key names the fields that say which item is which, each as "field" or, for one type of item, "Type.field". An
	// item with no value in them is matched by its field "url", or else by its page's URL.
	Key []string
	// Ignore names, in the same way, the fields that do not make an item changed, such as a time stamp.
	Ignore []string
}
