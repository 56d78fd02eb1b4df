package scraper

// A Monitor is a sink that judges a crawl's items and keeps none, as a fill meter does. A run that gives only changes
// writes to it every item that it finds, in place of those that differ.
type Monitor interface {
	Sink
	// WantsAllItems only marks the type.
	WantsAllItems()
}
