package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"bureau/pkg/config"
	"bureau/pkg/exit"
)

// inManual calls check with each match of pattern in each page.
func inManual(t *testing.T, pattern string, check func(page string, match []string)) {
	t.Helper()
	pages, _ := filepath.Glob("../docs/*.md")
	found := 0
	for _, page := range append(pages, "../README.md", "../CLAUDE.md", "../CHANGELOG.md") {
		words, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(words), -1) {
			found++
			check(page, match)
		}
	}
	if found == 0 {
		t.Fatalf("nothing in the manual matches %s", pattern)
	}
}

func TestTheManualsCommandsAndFlagsExist(t *testing.T) {
	w := newWorld(t)
	shown := map[string]bool{}
	inManual(t, "(?m)(?:^|`|\\./cmd/)bureau ([a-z]+)((?: [^ `#|>\n]+)*)(?:`| +#|$)", func(page string, m []string) {
		if strings.HasSuffix(m[0], ".") { // a sentence that begins with the name
			return
		}
		shown[m[1]] = true
		if p := w.start(append(strings.Fields(m[1]+m[2]), "--help")...); p.code() != exit.OK {
			t.Errorf("%s: %s: %s", page, m[0], p.stderr.String())
		}
	})
	for _, m := range regexp.MustCompile(`(?m)^  ([a-z]+)  +[A-Z]`).FindAllStringSubmatch(w.run(exit.OK, "--help").stdout.String(), -1) {
		if !shown[m[1]] && m[1] != "help" {
			t.Errorf("no page shows `bureau %s`", m[1])
		}
	}
}

func TestTheManualsExitCodesAreTrue(t *testing.T) {
	listed := 0
	inManual(t, "(?m)^\\| (\\d+) \\| `([a-z-]+)` \\|", func(page string, m []string) {
		var code exit.Code
		_, _ = fmt.Sscan(m[1], &code)
		equal(t, page+": code "+m[1], m[2], code.Class())
		listed++
	})
	for code := range exit.Signal {
		if exit.For(code.Kind()) == code {
			listed--
		}
	}
	equal(t, "codes listed beyond those that bureau gives", listed, 0)
}

func TestTheManualsKeysExist(t *testing.T) {
	type node struct{ Properties map[string]node }
	var root node
	if err := json.Unmarshal(config.Schema(), &root); err != nil {
		t.Fatal(err)
	}
	inManual(t, "`(agents|repo|linear|sandbox|session|telegram)\\.([a-z_]+)", func(page string, m []string) {
		if _, ok := root.Properties[m[1]].Properties[m[2]]; !ok {
			t.Errorf("%s: there is no key %s.%s", page, m[1], m[2])
		}
	})
}

func TestTheManualsLinksLead(t *testing.T) {
	inManual(t, `\]\(([^):#]+)(?:#([^)]+))?\)`, func(page string, m []string) {
		target := filepath.Join(filepath.Dir(page), m[1])
		_, err := os.Stat(target)
		words, _ := os.ReadFile(target)
		anchors := strings.NewReplacer(" ", "-", "'", "", "`", "", ".", "").Replace(strings.ToLower(string(words))) // as GitHub makes them
		hasAnchor := m[2] == "" || strings.Contains(anchors, "#-"+m[2]+"\n")
		if err != nil || !hasAnchor {
			t.Errorf("%s: %s leads nowhere", page, m[0])
		}
	})
}

func TestTheManualListsTheRulesOfNextInOrder(t *testing.T) {
	names := func(file, pattern string) (found []string) {
		words, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(words), -1) {
			found = append(found, m[1])
		}
		return found
	}
	rules := names("../pkg/ticket/next.go", `(?m)^\t\td\.(\w+), +//`)
	contains(t, strings.Join(rules, " "), "claimed")
	equal(t, "rules", strings.Join(names("../docs/route.md", "(?m)^\\| `(\\w+)` \\|"), " "), strings.Join(rules, " "))
}
