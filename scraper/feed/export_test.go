package feed

import "github.com/trawl/trawl/scraper/feed/internal/journal"

func (f *Feed) SetProbe(probe journal.Probe) { f.probe = probe }
