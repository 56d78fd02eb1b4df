package throttle

// enoughToShow is how many pages must go the same way before that counts as a habit.
const enoughToShow = 5

// A habit is a host's way of turning down the first tries of every page, however slowly it is asked, as one does that
// makes its pages on demand. Slowing down is of no use there.
//
// A rate limit can look the same for a while. It gives itself away by turning down a later try, and is not mistaken
// for a habit again.
type habit struct {
	tries     int  // that each of the last pages took before its answer
	pages     int  // how many of those answers came after a new page was turned down
	turnedNew bool // a new page was turned down since the last answer
	disproved bool
}

func (h *habit) shown() bool { return h.pages >= enoughToShow && !h.disproved }

// answer takes in a good answer, and reports whether that is the one that shows the habit.
func (h *habit) answer(e ending) bool {
	shown := h.shown()
	switch tries := e.earlier(); {
	case tries != h.tries || tries == 0 || tries > ownRefusals:
		h.tries, h.pages = tries, 0
	case h.turnedNew:
		h.pages++
	}
	h.turnedNew = false
	return h.shown() && !shown
}

// explains takes in a try that was turned down, and reports whether that was to be expected.
func (h *habit) explains(e ending) bool {
	h.turnedNew = h.turnedNew || e.earlier() == 0
	h.disproved = h.disproved || h.shown() && e.earlier() >= h.tries
	return h.shown()
}
