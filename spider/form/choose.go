package form

import (
	"fmt"
	"slices"
)

// An offer is a choice and the control that it belongs to.
type offer struct {
	*choice
	control *control
}

// choose makes values the choices of controls that share a name. Hidden inputs among them stay as they are: one often
// stands for the box beside it being unchecked. A text field takes a value that is no choice, as for "Other".
func choose(controls []*control, values []string) error {
	byValue, byText := map[string][]offer{}, map[string][]offer{}
	var others []*control
	for _, c := range controls {
		if !c.offersChoices() {
			others = append(others, c)
		}
		for i := range c.choices {
			o := offer{&c.choices[i], c}
			if o.chosen = false; !o.disabled {
				byValue[o.value] = append(byValue[o.value], o)
			}
			if !o.disabled && o.text != "" {
				byText[o.text] = append(byText[o.text], o)
			}
		}
	}
	hasRadio := false
	for _, value := range values {
		offers := slices.Concat(byValue[value], byText[value])
		free := slices.IndexFunc(offers, offer.isFree)
		other := slices.IndexFunc(others, func(c *control) bool { return c.kind != "hidden" || c.value == value })
		switch {
		case free >= 0 && (!hasRadio || offers[free].control.kind != "radio"):
			offers[free].chosen, hasRadio = true, hasRadio || offers[free].control.kind == "radio"
		case free < 0 && other >= 0:
			others[other].value = value
		case len(offers) > 0:
			return fmt.Errorf("it does not take %d values; to send them anyway, use Override", len(values))
		default:
			choices := offered(controls)
			return fmt.Errorf("its choices are %q; to send another, use Override", choices[:min(len(choices), 40)])
		}
	}
	return nil
}

// isFree reports whether the offer's control can take another choice.
func (o offer) isFree() bool {
	return has(o.control.node, "multiple") ||
		!slices.ContainsFunc(o.control.choices, func(c choice) bool { return c.chosen })
}

func offered(controls []*control) (values []string) {
	for _, c := range controls {
		for _, o := range c.choices {
			if !c.disabled && !o.disabled {
				values = append(values, o.value)
			}
		}
	}
	return values
}
