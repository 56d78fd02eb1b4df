package spider

// Render says how to load a page in a browser. The zero value waits for the page's load event.
type Render struct {
	WaitFor string // a CSS selector that must match before the page is taken
}
