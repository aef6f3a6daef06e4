package stages

import (
	"embed"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"bureau/pkg/config"
	"bureau/pkg/fault"
)

//go:embed prompts/*.md
var prompts embed.FS

var terseness = map[string]string{
	"lite":   "Write without filler, hedging or pleasantries, in whole sentences.",
	"full":   "Write in terse fragments: no articles, filler, hedging or narration.",
	"ultra":  "Write as few words as can be understood: fragments, abbreviations, arrows. No narration.",
	"wenyan": "Write working notes in terse Classical Chinese, and the report in terse fragments of the ticket's language.",
}

// Rules is the fixed part of a prompt. It names no ticket, so that the model's
// cache serves every ticket. The operator's checkout can replace any file.
func Rules(cfg *config.Config, role, persona string) (string, error) {
	names := []string{"common", role}
	if role == "judge" {
		names = names[1:]
	}
	var parts []string
	for _, name := range names {
		data, err := config.ReadText(filepath.Join(cfg.Root, ".bureau", "prompts", name+".md"))
		if errors.Is(err, fs.ErrNotExist) {
			data, err = prompts.ReadFile("prompts/" + name + ".md")
		}
		if err != nil {
			return "", fault.BadConfig.Errorf("read a prompt: %w", err)
		}
		parts = append(parts, string(data))
	}
	if style := terseness[cfg.Agents.CavemanLevel]; style != "" {
		parts = append(parts, style+" This is for your own words only: keep code, paths, errors, the files you write and the report's fields exact.")
	}
	return strings.Join(append(parts, persona), "\n"), nil
}
