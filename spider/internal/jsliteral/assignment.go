package jsliteral

import (
	"iter"
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"
)

// An Assignment gives a value to a variable or to a property of one.
type Assignment struct {
	Name   string // with dots between its parts, and without the global object
	Value  string // the code, which need not be a literal
	Pushed bool   // Value is the arguments of Name.push
}

// WithoutGlobal takes "window." and its like from the start of a name.
func WithoutGlobal(name string) string {
	first, rest, found := strings.Cut(name, ".")
	if found && (first == "window" || first == "self" || first == "globalThis") {
		return rest
	}
	return name
}

// Assignments yields those to the names that are wanted, anywhere in a script but inside one that it has yielded. It
// only splits the script into tokens, so a fault elsewhere in the code does no harm.
func Assignments(script string, wanted func(name string) bool) iter.Seq[Assignment] {
	return func(yield func(Assignment) bool) {
		input := parse.NewInputString(script)
		t := tokens{script: script, input: input, lexer: js.NewLexer(input)}
		for t.next(); !t.ended; {
			if !js.IsIdentifier(t.kind) || t.previous == js.DotToken {
				t.next()
				continue
			}
			a := Assignment{Name: WithoutGlobal(t.name())}
			if t.kind == js.OpenParenToken {
				a.Name, a.Pushed = strings.CutSuffix(a.Name, ".push")
			}
			if (a.Pushed || t.kind == js.EqToken) && wanted(a.Name) {
				if a.Value = t.value(a.Pushed); !yield(a) {
					return
				}
			}
		}
	}
}

// tokens are those of a script, without space and comments.
type tokens struct {
	script string
	input  *parse.Input
	lexer  *js.Lexer

	kind, previous js.TokenType
	start, end     int
	startsLine     bool
	ended          bool
	faults         int
}

// maxFaults is where a script is given up: to describe each fault, the lexer goes over all the text before it.
const maxFaults = 16

func (t *tokens) next() {
	t.previous, t.startsLine = t.kind, false
	for {
		// After a fault at the very end the lexer is past it, and would panic.
		if t.start = t.input.Offset(); t.start >= len(t.script) {
			t.kind, t.ended = js.ErrorToken, true
			return
		}
		switch t.kind, _ = t.lexer.Next(); t.kind {
		case js.WhitespaceToken, js.CommentToken:
			continue
		case js.LineTerminatorToken, js.CommentLineTerminatorToken:
			t.startsLine = true
			continue
		case js.DivToken, js.DivEqToken:
			if !endsValue(t.previous) {
				t.kind, _ = t.lexer.RegExp()
			}
		default:
		}
		t.end = min(t.input.Offset(), len(t.script))
		if t.kind == js.ErrorToken {
			t.faults++
			t.ended = t.end <= t.start || t.faults > maxFaults
		}
		return
	}
}

func endsValue(kind js.TokenType) bool {
	switch kind {
	case js.CloseParenToken, js.CloseBracketToken, js.CloseBraceToken, js.StringToken, js.TemplateToken,
		js.TemplateEndToken, js.RegExpToken, js.TrueToken, js.FalseToken, js.NullToken, js.ThisToken, js.IncrToken,
		js.DecrToken:
		return true
	default:
		return js.IsIdentifier(kind) || js.IsNumeric(kind)
	}
}

// name reads a.b["c"] as a.b.c. It is empty if a part is computed.
func (t *tokens) name() string {
	parts := []string{t.script[t.start:t.end]}
	for t.next(); t.kind == js.DotToken || t.kind == js.OpenBracketToken; t.next() {
		switch t.next(); {
		case t.previous == js.DotToken && js.IsIdentifierName(t.kind):
			parts = append(parts, t.script[t.start:t.end])
		case t.previous == js.OpenBracketToken && t.kind == js.StringToken:
			parts = append(parts, t.script[t.start+1:t.end-1])
			if t.next(); t.kind != js.CloseBracketToken {
				return ""
			}
		default:
			return ""
		}
	}
	return strings.Join(parts, ".")
}

// value reads the expression after the present token or, with isList, all up to the closing bracket.
func (t *tokens) value(isList bool) string {
	t.next()
	start := min(t.start, len(t.script))
	end := start
	for depth := 0; !t.ended; t.next() {
		switch t.kind {
		case js.OpenBraceToken, js.OpenBracketToken, js.OpenParenToken:
			depth++
		case js.CloseBraceToken, js.CloseBracketToken, js.CloseParenToken:
			depth--
		default:
		}
		newStatement := t.startsLine && endsValue(t.previous) && js.IsIdentifierName(t.kind)
		separates := t.kind == js.SemicolonToken || t.kind == js.CommaToken && !isList
		if depth < 0 || depth == 0 && (separates || newStatement) {
			break
		}
		end = t.end
	}
	return t.script[start:end]
}
