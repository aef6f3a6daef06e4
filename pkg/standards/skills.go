package standards

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"bureau/pkg/agent"
	"bureau/pkg/text"
)

// maxExported bounds the skills' other files, such as scripts and references.
const maxExported = 32 << 20

func (r *reader) readSkills(dir string) {
	for _, place := range []string{".claude/skills", ".agents/skills", ".codex/skills"} {
		for _, folder := range r.entries(path.Join(dir, place)) {
			file := path.Join(folder, "SKILL.md")
			front, body := parse(r.text(file))
			name := cmp.Or(front.Name, path.Base(folder))
			isDenied := slices.ContainsFunc(r.Deny, func(rule string) bool {
				return rule == "Skill" || rule == "Skill("+name+")" || rule == "Skill("+name+" *)"
			})
			firstLine, _, _ := strings.Cut(body, "\n")
			found := entry{text.Line(name, 64) + ": " + text.Line(cmp.Or(front.Description, firstLine), 500), file}
			isCopy := slices.ContainsFunc(r.skills, func(e entry) bool { return e.about == found.about })
			if body == "" || front.OnlyForPeople || isDenied || isCopy {
				continue
			}
			r.skills = append(r.skills, found)
			for _, file := range r.filesBelow(folder) {
				if r.exported < maxExported || file == found.file {
					data := r.data(file)
					r.files[exportedName(file)], r.exported = data, r.exported+len(data)
				}
			}
		}
	}
}

func (r *reader) readSubagents() {
	for _, file := range r.filesBelow(".claude/agents") {
		front, body := parse(r.text(file))
		if path.Ext(file) == ".md" && front.Name != "" && front.Description != "" && body != "" {
			r.Subagents = append(r.Subagents, agent.Subagent{
				Name: front.Name, Description: front.Description, Prompt: body, Tools: front.Tools, DisallowedTools: front.DisallowedTools,
			})
		}
	}
}
