package standards

import (
	"fmt"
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
		"web/CLAUDE.md": "Web words.", ".claude/CLAUDE.md": strings.Repeat("lengthy ", 7000),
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
		"Said once.": 1, "For web/:": 1, "Web words.": 1, "For **/*.sql:": 1, "- db: Use for: tables": 1, dir + "/_claude/CLAUDE.md": 1, "lengthy": 0, "unwanted": 0,
	} {
		if got := strings.Count(rules, part); got != want {
			t.Errorf("%q stands %d times, want %d, in:\n%s", part, got, want, rules)
		}
	}
	for _, file := range []string{"_claude/CLAUDE.md", "_claude/skills/db/bin/run.sh"} {
		if _, err := os.Stat(filepath.Join(dir, file)); err != nil {
			t.Error(err)
		}
	}
}

func TestALargeMonorepoAddsLittleToARequest(t *testing.T) {
	files := map[string]string{"CLAUDE.md": "Root words."}
	for i := range 300 {
		files[fmt.Sprintf("packages/p%03d/CLAUDE.md", i)] = strings.Repeat("nested ", 200)
		files[fmt.Sprintf(".claude/skills/s%03d/SKILL.md", i)] = strings.Repeat("Use it. ", 30)
	}
	s, err := read(files)
	if err != nil {
		t.Fatal(err)
	}
	dir, err := s.Export(t.TempDir())
	rules := s.Rules(dir)
	if err != nil || len(rules) > 17_500 || strings.Contains(rules, "nested") || !strings.Contains(rules, "Root words.") {
		t.Fatalf("%v, and %d bytes:\n%s", err, len(rules), rules)
	}
	for index, last := range map[string]string{instructionsIndex: "packages/p299/CLAUDE.md", skillsIndex: "_claude/skills/s299/SKILL.md"} {
		listed, _ := os.ReadFile(filepath.Join(dir, index))
		if _, err := os.Stat(filepath.Join(dir, last)); err != nil || !strings.Contains(string(listed), last) || !strings.Contains(rules, filepath.Join(dir, index)) {
			t.Errorf("the agent cannot find %s: %v", last, err)
		}
	}
}

func TestDenyRulesAreNeverLostInSilence(t *testing.T) {
	if _, err := read(map[string]string{settingsFile: `{"permissions": {"deny": ["Bash",]}}`}); !fault.Is(err, fault.BadConfig) {
		t.Errorf("Read = %v", err)
	}
}
