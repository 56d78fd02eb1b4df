// Package form fills in and submits a page's forms as a browser without scripts would.
//
//	req, err := form.Find(res, "#login").Set("username", name).Set("password", password).Submit()
//
// The steps chain, and the first mistake among them comes out of the last. No error quotes a value that was set.
//
// The fields follow the HTML standard's entry list, in the page's charset or the form's accept-charset. The
// attributes required and pattern are not checked, and dir="auto" is not worked out for dirname.
package form

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/internal/dom"
)

// A Source is a [*spider.Response] or a [spider.Selection].
type Source interface {
	Find(selector string) spider.Matches
}

// A Form is a form with the values that it has so far. It can be changed and submitted again. It never changes the
// page's tree, and is for one goroutine at a time.
type Form struct {
	selector  string
	page      string // the URL, for errors
	element   spider.Selection
	controls  []*control
	overrides []override
	err       error
}

// An override is sent in place of all that the form has under its name.
type override struct {
	name   string
	values []string
}

// A File is an upload.
type File struct {
	Name    string
	Type    string // application/octet-stream if empty
	Content []byte
}

// Find returns the form that the selector's first match is, belongs to as a control, or contains. The empty selector
// gives the first form.
func Find(source Source, selector string) *Form {
	whole, _ := source.Find("").First()
	f := &Form{selector: selector, page: weburl.Redact(whole.URL())}
	match, _ := source.Find(selector).First()
	if match.Node() == nil {
		return f.fail(errors.New("nothing matches"))
	}
	owners := ownersFor(match)
	element := owners.formOf(match.Node())
	if element == nil {
		return f.fail(errors.New("there is no form"))
	}
	f.element, f.controls = match.At(element), readControls(owners.controls[element])
	return f
}

// Err returns the first mistake so far.
func (f *Form) Err() error { return f.err }

func (f *Form) fail(err error) *Form {
	f.err = cmp.Or(f.err, f.wrap(err))
	return f
}

func (f *Form) wrap(err error) error { return fmt.Errorf("form %q on %s: %w", f.selector, f.page, err) }

// Set gives a field its values. For a select, radio buttons or checkboxes they are the choices, by value or by an
// option's text, and all others are cleared. Text fields that share the name take them in order.
//
// A name or a choice that the form lacks, or has disabled, is a mistake. See [Form.Override].
func (f *Form) Set(name string, values ...string) *Form {
	controls, err := f.named(name)
	switch {
	case err != nil:
	case controls[0].kind == "file":
		err = errors.New("it takes a file; use Attach")
	case slices.ContainsFunc(controls, (*control).offersChoices):
		err = choose(controls, values)
	case len(values) > len(controls):
		err = fmt.Errorf("it takes %d value(s), not %d; to send more, use Override", len(controls), len(values))
	default:
		for i, c := range controls {
			if c.value = ""; i < len(values) {
				c.value = values[i]
			}
		}
	}
	return f.failField(name, err)
}

// Override sends these values under a name, whatever the form has, as a page's script might. Without values, it
// leaves the field out.
func (f *Form) Override(name string, values ...string) *Form {
	f.dropOverride(name)
	f.overrides = append(f.overrides, override{name, slices.Clone(values)})
	return f
}

// Attach puts files in a file input. Several inputs that share the name take one each.
func (f *Form) Attach(name string, files ...File) *Form {
	controls, err := f.named(name)
	if controls = slices.DeleteFunc(controls, func(c *control) bool { return c.kind != "file" }); len(controls) == 0 {
		return f.failField(name, cmp.Or(err, errors.New("it is not a file input")))
	}
	for i, c := range controls {
		count := min(len(files), 1)
		if i == len(controls)-1 {
			count = len(files)
		}
		c.files, files = slices.Clone(files[:count]), files[count:]
	}
	return f
}

// Choices returns the values that a select, radio buttons or checkboxes offer.
func (f *Form) Choices(name string) []string {
	return offered(slices.DeleteFunc(slices.Clone(f.controls), func(c *control) bool { return c.name != name }))
}

// Values returns what would be sent with no button. A file is its name.
func (f *Form) Values() url.Values {
	values := url.Values{}
	if f.element.Node() != nil {
		for _, e := range f.entries(nil, f.charset()) {
			values.Add(e.name, e.value)
		}
	}
	return values
}

// Submit returns the request that the Enter key makes, which clicks the form's first submit button if it has one.
// That button counts even if it is disabled, as it often is until a script has seen the fields filled.
func (f *Form) Submit() (spider.Request, error) {
	if i := slices.IndexFunc(f.controls, (*control).submits); i >= 0 {
		return f.request(f.controls[i])
	}
	return f.request(nil)
}

// Click returns the request made by the first of the form's submit buttons that a selector matches, such as
// "[name=save]". The button's formaction, formmethod and formenctype hold.
func (f *Form) Click(selector string) (spider.Request, error) {
	if f.err == nil {
		around, matches := f.element.Node(), map[*html.Node]bool{}
		for _, c := range f.controls {
			for c.submits() && !dom.Contains(around, c.node) {
				around = around.Parent
			}
		}
		for match := range f.element.At(around).Find(selector) {
			matches[match.Node()] = true
		}
		for _, c := range f.controls {
			if c.submits() && matches[c.node] {
				return f.request(c)
			}
		}
	}
	return spider.Request{}, cmp.Or(f.err, f.wrap(fmt.Errorf("none of its submit buttons matches %q", selector)))
}

// Request returns the request that a script's form.submit() makes, with no button.
func (f *Form) Request() (spider.Request, error) { return f.request(nil) }

// named returns the controls that can be given a value under a name, and lets them count again after an override.
func (f *Form) named(name string) (controls []*control, err error) {
	f.dropOverride(name)
	for _, c := range f.controls {
		switch {
		case c.name != name:
		case c.isButton():
			err = errors.New("it is a button; use Click")
		case c.disabled:
			err = errors.New("it is disabled; to send it anyway, use Override")
		default:
			controls = append(controls, c)
		}
	}
	if len(controls) > 0 {
		return controls, nil
	}
	var names []string
	for _, c := range f.controls {
		if c.name != "" && !c.isButton() && len(names) < 40 && !slices.Contains(names, c.name) {
			names = append(names, c.name)
		}
	}
	return nil, cmp.Or(err, fmt.Errorf("the form has only %q; to send it anyway, use Override", names))
}

func (f *Form) dropOverride(name string) {
	f.overrides = slices.DeleteFunc(f.overrides, func(o override) bool { return o.name == name })
}

func (f *Form) failField(name string, err error) *Form {
	if err != nil {
		f.fail(fmt.Errorf("field %q: %w", name, err))
	}
	return f
}
