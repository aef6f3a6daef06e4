package config

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the tables in docs/configuration.md")

func TestManualIsTrue(t *testing.T) {
	const path, marker = "../../docs/configuration.md", "<!-- The rest is written by: go test ./pkg/config -update -->\n"
	manual := sample(t, path)
	prose, _, _ := strings.Cut(manual, marker)
	want := prose + marker + tables()
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if manual != want {
		t.Error("docs/configuration.md is out of date; run go test ./pkg/config -update")
	}
}

func tables() string {
	code := func(words ...string) string {
		if len(words) == 0 {
			return ""
		}
		return "`" + strings.Join(words, "`, `") + "`"
	}
	var out strings.Builder
	var ignored []string
	var walk func(*key)
	walk = func(parent *key) {
		for _, k := range parent.keys {
			if k.ignored {
				ignored = append(ignored, k.path)
				continue
			}
			if doc := k.tag.Get("doc"); doc != "" {
				if k.typ == reflect.TypeFor[Switch]() && k != parent.keys[0] {
					doc = "Likewise."
				}
				if choices := k.list("enum"); choices != nil {
					doc += " One of " + code(choices...) + "."
				}
				if k.keys != nil && k.typ.Kind() == reflect.Map {
					var names []string
					for _, m := range k.keys {
						names = append(names, m.name)
					}
					doc += " Keys: " + code(names...) + "."
				}
				path := strings.NewReplacer("teams.*", "teams[]", "*", "NAME").Replace(k.path)
				fmt.Fprintf(&out, "| `%s` | %s | %s | %s |\n", path, cmp.Or(k.tag.Get("told"), code(k.list("default")...)), code(append(k.list("env"), k.list("under")...)...), doc)
			}
			if walk(k); k.each != nil {
				walk(k.each)
			}
		}
	}
	out.WriteString("\n## Keys\n\n| Key | Default | Variable | Meaning |\n|---|---|---|---|\n")
	walk(tree())
	out.WriteString("\n## Variables with no key\n\n| Variable | Default | Meaning |\n|---|---|---|\n")
	for _, k := range variables() {
		if k.ignored {
			ignored = append(ignored, k.path)
		} else {
			fmt.Fprintf(&out, "| %s | %s | %s |\n", code(k.list("env")...), code(k.list("default")...), k.tag.Get("doc"))
		}
	}
	fmt.Fprintf(&out, "\n## Ignored\n\nThese settings of bash Bureau load and have no effect, as do its variables that this page does not name: %s.\n", code(ignored...))
	return out.String()
}
