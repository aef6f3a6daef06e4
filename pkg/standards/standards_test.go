package standards

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"bureau/pkg/fault"
)

type tree struct{ fstest.MapFS }

func (t tree) Resolve(name string) string {
	if _, err := fs.Stat(t.MapFS, name); err != nil {
		return ""
	}
	return name
}

func read(files map[string]string) (*Standards, error) {
	all := fstest.MapFS{}
	for name, content := range files {
		all[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return Read(tree{all})
}

func TestRules(t *testing.T) {
	s, err := read(map[string]string{
		"CLAUDE.md": "\ufeff@AGENTS.md\r\nSee @../up.md, @/etc/a.md and `@quoted.md`.", "AGENTS.md": "Said once. @CLAUDE.md",
		"etc/a.md": "unwanted", "quoted.md": "unwanted", "testdata/CLAUDE.md": "unwanted",
		"web/CLAUDE.md": "Web words.", "big/CLAUDE.md": strings.Repeat("lengthy ", 3000),
		".claude/rules/sql.md":           "---\npaths: ['**/*.sql']\n---\nSQL words.",
		".claude/settings.json":          `{"permissions": {"deny": ["Skill(denied)"]}}`,
		".claude/skills/denied/SKILL.md": "unwanted",
		".claude/skills/ship/SKILL.md":   "---\ndescription: unwanted\ndisable-model-invocation: true\n---\nShip.",
		".claude/skills/db/SKILL.md":     "---\ndescription: Use for: tables\n---\nMigrate.", ".claude/skills/db/bin/run.sh": "script",
	})
	if err != nil {
		t.Fatal(err)
	}
	parent := t.TempDir()
	dir, err := s.Export(parent)
	if again, _ := s.Export(parent); err != nil || again != dir {
		t.Fatalf("Export = %s, then %s: %v", dir, again, err)
	}
	rules := s.Rules(dir)
	for part, want := range map[string]int{
		"Said once.": 1, "For web/:": 1, "Web words.": 1, "For **/*.sql:": 1, "- db: Use for: tables": 1, dir + "/big/CLAUDE.md": 1, "lengthy": 0, "unwanted": 0,
	} {
		if got := strings.Count(rules, part); got != want {
			t.Errorf("%q stands %d times, want %d, in:\n%s", part, got, want, rules)
		}
	}
	for _, file := range []string{"big/CLAUDE.md", "_claude/skills/db/bin/run.sh"} {
		if _, err := os.Stat(filepath.Join(dir, file)); err != nil {
			t.Error(err)
		}
	}
}

func TestDenyRulesAreNeverLostInSilence(t *testing.T) {
	if _, err := read(map[string]string{settingsFile: `{"permissions": {"deny": ["Bash",]}}`}); !fault.Is(err, fault.BadConfig) {
		t.Errorf("Read = %v", err)
	}
}
