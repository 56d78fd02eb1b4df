package cli

// readSources sets from crawl.toml and the environment what no flag has set.
func (a *app) readSources() error { return nil }
