package flight

import (
	"embed"
	"maps"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"
)

// Persona is a role for an agent.
type Persona struct {
	Name            string
	Description     string
	Prompt          string // added to the system prompt
	Model           string
	Tools           []string
	DisallowedTools []string
	MaxTurns        int
}

//go:embed personas/*.md
var embedded embed.FS

var builtin = sync.OnceValue(func() map[string]Persona {
	personas := map[string]Persona{}
	entries, _ := embedded.ReadDir("personas")
	for _, entry := range entries {
		data, _ := embedded.ReadFile("personas/" + entry.Name())
		personas[nameOf(entry.Name())], _ = parsePersona(entry.Name(), data)
	}
	return personas
})

// Builtin gives the personas that ship with bureau, by name.
func Builtin() map[string]Persona { return maps.Clone(builtin()) }

func parsePersona(file string, data []byte) (Persona, error) {
	d := open(file, data)
	p := Persona{Name: nameOf(file), Prompt: strings.TrimSpace(d.body)}
	d.mapping(d.front, fields{
		"name":            func(*yaml.Node) {}, // common in such files; the file's name is what counts
		"description":     d.word(&p.Description),
		"model":           d.word(&p.Model),
		"tools":           d.list(&p.Tools),
		"disallowedtools": d.list(&p.DisallowedTools),
		"maxturns":        d.number(&p.MaxTurns, 0),
	})
	if p.Prompt == "" {
		d.fail(d.bodyLine, "the persona has no prompt; write it below the front matter")
	}
	return p, d.err
}
