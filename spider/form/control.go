package form

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// A control is an input, button, select or textarea, with its state.
type control struct {
	node     *html.Node
	name     string
	kind     string // the type of an input or button, "select" or "textarea"
	disabled bool

	value   string
	choices []choice // a select's options, or the one of a checkbox or radio button
	files   []File
}

type choice struct {
	value, text      string
	chosen, disabled bool
}

func (c *control) submits() bool  { return c.kind == "submit" || c.kind == "image" }
func (c *control) isButton() bool { return c.submits() || c.kind == "reset" || c.kind == "button" }

func (c *control) offersChoices() bool {
	return c.kind == "select" || c.kind == "checkbox" || c.kind == "radio"
}

// readControls returns a form's controls as they are when the page has loaded.
func readControls(o owners, form *html.Node) (controls []*control) {
	checked := map[string]*control{}
	for _, n := range o.controls {
		if o.form[n] != form {
			continue
		}
		c := newControl(n)
		if c.kind == "radio" && c.choices[0].chosen {
			if earlier := checked[c.name]; earlier != nil {
				earlier.choices[0].chosen = false
			}
			checked[c.name] = c
		}
		controls = append(controls, c)
	}
	return controls
}

func newControl(n *html.Node) *control {
	c := &control{node: n, name: attr(n, "name"), kind: strings.ToLower(attr(n, "type")), disabled: isDisabled(n)}
	switch {
	case n.DataAtom == atom.Select:
		c.kind, c.choices = "select", readOptions(n)
	case n.DataAtom == atom.Textarea:
		c.kind, c.value = "textarea", textIn(n)
	case n.DataAtom == atom.Button:
		if c.value = attr(n, "value"); c.kind != "reset" && c.kind != "button" {
			c.kind = "submit"
		}
	case c.kind == "checkbox", c.kind == "radio":
		c.choices = []choice{{value: attrOr(n, "value", "on"), chosen: has(n, "checked")}}
	case c.kind == "submit":
		c.value = attrOr(n, "value", "Submit") // the label that a browser gives it
	default:
		if c.kind == "select" || c.kind == "textarea" { // no types of input
			c.kind = "text"
		}
		c.value = sanitize(n, c.kind)
	}
	return c
}

// isDisabled also covers a control in a disabled fieldset, outside its first legend, and one in a datalist.
func isDisabled(n *html.Node) bool {
	for inner := n; inner.Parent != nil; inner = inner.Parent {
		fenced := inner.Parent.DataAtom == atom.Fieldset && has(inner.Parent, "disabled")
		if inner.Parent.DataAtom == atom.Datalist || fenced && !isFirstLegend(inner) {
			return true
		}
	}
	return has(n, "disabled")
}

func isFirstLegend(n *html.Node) bool {
	first := n.DataAtom == atom.Legend
	for before := n.PrevSibling; first && before != nil; before = before.PrevSibling {
		first = before.DataAtom != atom.Legend
	}
	return first
}

// readOptions applies the standard's selectedness rules: a drop-down shows the last selected option, or else the first
// that is not disabled.
func readOptions(list *html.Node) (options []choice) {
	single, last := !has(list, "multiple"), -1
	for n := range elements(list) {
		if n.DataAtom != atom.Option {
			continue
		}
		text := strings.Join(strings.FieldsFunc(textIn(n), isSpace), " ")
		disabled := has(n, "disabled") || n.Parent.DataAtom == atom.Optgroup && has(n.Parent, "disabled")
		if has(n, "selected") {
			last = len(options)
		}
		options = append(options, choice{attrOr(n, "value", text), text, has(n, "selected") && !single, disabled})
	}
	if size, _ := strconv.Atoi(attr(list, "size")); last < 0 && size <= 1 {
		last = slices.IndexFunc(options, func(o choice) bool { return !o.disabled })
	}
	if single && last >= 0 {
		options[last].chosen = true
	}
	return options
}

// choose makes values the choices of controls that share a name. Hidden inputs among them stay as they are: one often
// stands for the box beside it being unchecked. A text field takes a value that is no choice, as for "Other".
func choose(controls []*control, values []string) error {
	for _, c := range controls {
		for i := range c.choices {
			c.choices[i].chosen = false
		}
	}
	hasRadio := false
	for _, value := range values {
		c, picked := findChoice(controls, value)
		other := slices.IndexFunc(controls, func(c *control) bool {
			return !c.offersChoices() && (c.kind != "hidden" || c.value == value)
		})
		switch {
		case picked != nil && (!hasRadio || c.kind != "radio"):
			picked.chosen, hasRadio = true, hasRadio || c.kind == "radio"
		case picked == nil && other >= 0:
			controls[other].value = value
		case len(values) > 1 && slices.Contains(offered(controls), value):
			return fmt.Errorf("it does not take %d values; to send them anyway, use Override", len(values))
		default:
			choices := offered(controls)
			return fmt.Errorf("its choices are %q; to send another, use Override", choices[:min(len(choices), 40)])
		}
	}
	return nil
}

// findChoice returns a choice that is still free and has this value, or else this text.
func findChoice(controls []*control, wanted string) (*control, *choice) {
	for _, byText := range []bool{false, true} {
		for _, c := range controls {
			if !has(c.node, "multiple") && slices.ContainsFunc(c.choices, func(o choice) bool { return o.chosen }) {
				continue
			}
			for i, o := range c.choices {
				if !o.disabled && (o.value == wanted || byText && o.text == wanted && wanted != "") {
					return c, &c.choices[i]
				}
			}
		}
	}
	return nil, nil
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
