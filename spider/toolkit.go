package spider

// A toolkit is what the responses of one crawl share.
type toolkit struct{}

func newToolkit() *toolkit { return &toolkit{} }
