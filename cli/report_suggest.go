package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider/site"
)

// adviseSuggest has the summary point to "suggest" if a selector has matched nowhere.
func (a *app) adviseSuggest(p *plan) {
	var ended error
	onClosed := p.config.Hooks.OnClosed
	p.config.Hooks.OnClosed = func(stats engine.Stats, err error) {
		if ended = err; onClosed != nil {
			onClosed(stats, err)
		}
	}
	p.summary = append(p.summary, func(engine.Stats) []string {
		if !a.isTool || !errors.Is(ended, site.ErrNoMatch) {
			return nil
		}
		url := "URL"
		if program, err := p.recipe.Build(p.args); err == nil && len(program.StartURLs) > 0 {
			url = "'" + strings.ReplaceAll(weburl.HideSecrets(program.StartURLs[0]), "'", "%27") + "'"
		}
		return []string{summaryLine("hint", fmt.Sprintf("for selectors that do match, run: %s suggest %s", a.name, url))}
	})
}
