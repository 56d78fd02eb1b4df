package spider

import "time"

// Render says how to load a page in a browser. The zero value takes the page once it has settled: its requests are
// answered and its short timers have run.
//
// Requests for one URL are not duplicates if their steps enter different values, keys or scripts. A screenshot is
// 1,280 pixels wide and at most 16,384 high.
type Render struct {
	WaitFor  string `json:",omitzero"` // go on as soon as this CSS selector matches, and fail if it never does
	Steps    []Step `json:",omitzero"` // what to do then, before the page is taken
	Fragment string `json:",omitzero"` // what follows # in the address, for a page that routes by it
	// Capture is a regular expression for URLs. The JSON that the page fetches from them is put in Response.Captured.
	Capture string `json:",omitzero"`

	Screenshot bool          `json:",omitzero"` // fill Response.Screenshot; this loads images and fonts
	Media      bool          `json:",omitzero"` // load images, fonts, sound and video
	Timeout    time.Duration `json:",omitzero"` // for all of it, in place of the browser's
}

// A Step does something to a page, or just waits. After it the page settles again, unless it has a WaitFor.
//
// Its selectors are CSS. The first visible match is awaited. A step with several actions does them in the order of
// these fields, so {Fill: "#q", Value: "tea", Press: "Enter"} searches.
type Step struct {
	Fill   string `json:",omitzero"` // a text box, whose text becomes Value
	Choose string `json:",omitzero"` // a select element, whose option with Value as its value or label is chosen
	Value  string `json:",omitzero"`
	Press  string `json:",omitzero"` // a character or a key's name, such as "Enter", for the element that has the focus
	Click  string `json:",omitzero"`

	Scroll    bool   `json:",omitzero"` // to the end of the page
	ScrollBox string `json:",omitzero"` // to the end of this element, in place of the page
	// Script is JavaScript, which sees the page's globals. Its last expression's value, or that of its promise, is
	// added to Response.Values.
	Script string `json:",omitzero"`

	// Times repeats the step up to so often, while there is something to click or what is scrolled grows.
	Times   int    `json:",omitzero"`
	WaitFor string `json:",omitzero"` // a selector that must match afterwards
	// Optional passes over a Click that has no match, in place of waiting for one.
	Optional bool `json:",omitzero"`
}
