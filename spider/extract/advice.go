package extract

import (
	"errors"
	"fmt"
)

// An advisedError is why a text cannot be read, with the fix for a struct's field and that for a [Reader], whose user
// writes no tags.
type advisedError struct {
	cause                 error
	withTags, withoutTags string
}

func (e advisedError) Error() string { return e.cause.Error() + "; " + e.withTags }
func (e advisedError) Unwrap() error { return e.cause }

// selectLess is the fix for a match that has more in it than the value.
const selectLess = "select only the value, with re: or XPath if need be"

func ambiguous(why, withTags, withoutTags string) error {
	return advisedError{fmt.Errorf("%w: %s", ErrAmbiguous, why), withTags, withoutTags}
}

// A textError quotes the text that could not be read.
type textError struct {
	text string
	err  error
}

func (e textError) Error() string { return fmt.Sprintf("%.80q: %v", e.text, e.err) }
func (e textError) Unwrap() error { return e.err }

// withoutTags returns err with the fix for a [Reader].
func withoutTags(err error) error {
	quoted, isQuoted := errors.AsType[textError](err)
	if advised, ok := errors.AsType[advisedError](err); ok && isQuoted {
		return textError{quoted.text, fmt.Errorf("%w; %s", advised.cause, advised.withoutTags)}
	}
	return err
}
