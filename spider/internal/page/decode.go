package page

import (
	"github.com/tidwall/gjson"

	"github.com/trawl/trawl/spider/internal/unwind"
)

// JSON returns the selection's value as JSON, and whether it is a text that holds some, such as a script or a body,
// and no value that a path has found.
func (s Selection) JSON() (json string, isHeld bool, err error) {
	switch s.kind {
	case stringValue:
		return string(gjson.AppendJSONString(nil, s.value)), false, nil
	case nothing, numberValue, jsonValue, jsonldValue:
		return s.value, false, nil
	default:
		err = unwind.Catch(func() error {
			json = s.json()
			return nil
		})
		return json, true, err
	}
}
