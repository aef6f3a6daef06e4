package config

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cast"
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
	defaultOf := func(k *key) string {
		if k.path == "sandbox.domains" {
			return "the usual package registries"
		}
		return code(cast.ToStringSlice(k.defaultValue)...)
	}
	var out strings.Builder
	var walk func(*key)
	walk = func(parent *key) {
		for _, k := range parent.members {
			if doc := k.schema.Description; doc != "" {
				if isLaterStage := k != parent.members[0] && doc == parent.members[0].schema.Description; isLaterStage {
					doc = "Likewise."
				}
				if k.schema.Enum != nil {
					doc += " One of " + code(cast.ToStringSlice(k.schema.Enum)...) + "."
				}
				if k.members != nil && k.shorthand == nil {
					var names []string
					for _, m := range k.members {
						names = append(names, m.name)
					}
					doc += " Keys: " + code(names...) + "."
				}
				path := strings.NewReplacer("teams.*", "teams[]", "*", "NAME").Replace(k.path)
				fmt.Fprintf(&out, "| `%s` | %s | %s | %s |\n", path, defaultOf(k), code(slices.Concat(k.env, k.fallbackEnv)...), doc)
			}
			if walk(k); k.item != nil {
				walk(k.item)
			}
		}
	}
	out.WriteString("\n## Keys\n\n| Key | Default | Variable | Meaning |\n|---|---|---|---|\n")
	walk(fileKeys())
	out.WriteString("\n## Variables with no key\n\n| Variable | Default | Meaning |\n|---|---|---|\n")
	for _, k := range envKeys() {
		if !k.ignored {
			fmt.Fprintf(&out, "| %s | %s | %s |\n", code(k.env...), defaultOf(k), k.schema.Description)
		}
	}
	out.WriteString("\n## Keys of bash Bureau\n\nIf the counterpart is set too, that counts, or for a limit the stricter of the two. A provider's `model` beats `agents.model`. Of the limits on silence the longest counts, and none shortens bureau's own.\n\n| Key | Effect |\n|---|---|\n")
	var builtIn, ignored []string
	for _, row := range bashKeys {
		path := displayPath(row.path)
		switch {
		case row.runner != "":
			fmt.Fprintf(&out, "| %s | Sets %s for each stage that %s runs. |\n", code(path), code(row.ours), code(row.runner))
		case row.ours != "":
			fmt.Fprintf(&out, "| %s | Sets %s. |\n", code(path), code(strings.TrimSuffix(row.ours, ".enabled")))
		case row.forbids != nil:
			fmt.Fprintf(&out, "| %s | While it restricts anything, bureau merges nothing. In its place, %s. |\n", code(path), row.remedy)
		case row.builtIn:
			builtIn = append(builtIn, path)
		default:
			ignored = append(ignored, path)
		}
	}
	fmt.Fprintf(&out, "| %s | Variables. While one is set, bureau merges nothing. |\n", code(stopVariables...))
	fmt.Fprintf(&out, "\nbureau always does what these ask for: %s.\n", code(builtIn...))
	fmt.Fprintf(&out, "\nThese load and have no effect, as do bash Bureau's variables that this page does not name: %s.\n", code(ignored...))
	return out.String()
}
