package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"bureau/pkg/toolchain"
)

// This file fits a box to the sandboxes of the agent CLIs.

// Prelude is shell for an agent CLI to run before each command, inside its own
// sandbox. It sets up the variables and links that Shell provides, and that the CLI's rules cannot express.
func (b Box) Prelude(view View) string {
	own := b.ConfinedEnv()
	if len(own) == 0 {
		return ""
	}
	script := Exports(own)
	if runtime.GOOS != "linux" {
		return script
	}
	// Allowing a link would allow all that it leads to, so each is recreated instead.
	// That works because the CLI shows a hidden directory as empty and writable.
	for _, link := range view.Links {
		script += fmt.Sprintf("[ -e %[1]s ] || { mkdir -p %[2]s && ln -sn %[3]s %[1]s; } 2>/dev/null\n",
			quote(link.Path), quote(filepath.Dir(link.Path)), quote(link.Target))
	}
	return script + fmt.Sprintf("if ln -sn %s 2>/dev/null; then export %s; fi\n",
		quote(b.Cache, cacheAlias), quote(b.ConfinedEnv(toolchain.AliasEnv(cacheAlias)...)...))
}

// Exports is shell that sets the variables.
func Exports(env []string) string {
	if len(env) == 0 {
		return ""
	}
	return "export " + quote(env...) + "\n"
}

// Unlink gives the variables that name a place through one of the view's links,
// with real names in their place. It is for a sandbox that can hold no link.
func (v View) Unlink(env []string) (changed []string) {
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		paths := filepath.SplitList(value)
		for i, path := range paths {
			linked := slices.ContainsFunc(v.Links, func(link Link) bool { return within(path, link.Path) })
			if real := resolve([]string{path}); linked && len(real) > 0 {
				paths[i] = real[0]
			}
		}
		if real := strings.Join(paths, ":"); real != value {
			changed = append(changed, name+"="+real)
		}
	}
	return changed
}

// Masks gives a rule to deny each entry of dir that the view does not show,
// for a sandbox that shows dir whole.
func (v View) Masks(dir string) (rules []Rule) {
	dir, _ = filepath.EvalSymlinks(dir) // the view has real names, and /etc is a link on macOS
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch {
		case entry.Type() == fs.ModeSymlink, v.Access(path) != Deny:
		case slices.ContainsFunc(v.Rules, func(rule Rule) bool { return within(rule.Path, path) }):
			rules = append(rules, v.Masks(path)...)
		default:
			rules = append(rules, Rule{path, Deny})
		}
	}
	return rules
}

func quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i], _ = syntax.Quote(word, syntax.LangBash) // only a NUL cannot be quoted
	}
	return strings.Join(quoted, " ")
}
