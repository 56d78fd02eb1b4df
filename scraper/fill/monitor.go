package fill

// WantsAllItems makes a meter a [scraper.Monitor]: the few items that have changed say little about a field's rate.
func (*Meter) WantsAllItems() {}
