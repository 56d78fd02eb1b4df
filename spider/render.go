package spider

import "time"

// Render says how to load a page in a browser. The zero value takes the page once it has settled: its requests are
// answered and its short timers have run.
type Render struct {
	WaitFor  string `json:",omitzero"` // go on as soon as this CSS selector matches, and fail if it never does
	Steps    []Step `json:",omitzero"` // what to do then, before the page is taken
	Fragment string `json:",omitzero"` // what follows # in the address, for a page that routes by it

	Screenshot bool          `json:",omitzero"` // fill Response.Screenshot; this loads images and fonts
	Media      bool          `json:",omitzero"` // load images, fonts, sound and video
	Timeout    time.Duration `json:",omitzero"` // for all of it, in place of the browser's
}

// A Step is a click, a scroll or just a wait. After it the page settles again, unless it has a WaitFor.
type Step struct {
	Click  string `json:",omitzero"` // a CSS selector; its first visible match is awaited and clicked
	Scroll bool   `json:",omitzero"` // to the end of the page
	// Times repeats the step up to so often, while there is something to click or the page grows.
	Times   int    `json:",omitzero"`
	WaitFor string `json:",omitzero"` // a CSS selector that must match afterwards
}
