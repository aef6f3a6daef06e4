package suite

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"bureau/pkg/config"
	"bureau/pkg/sandbox"
)

var (
	variableMention = regexp.MustCompile(`\b[A-Z][A-Z0-9]*(_[A-Z0-9]+)+\b`)
	fileMention     = regexp.MustCompile(`[\w/@+-]*\.[\w./@+-]*\w`)
)

// deniedBySandbox lists the paths, hosts, variables and files that a failure on the base
// mentions, and that the operator has but the sandbox does not.
func (s *Suite) deniedBySandbox(box sandbox.Box, failed *Failure) []string {
	denied := box.DeniedPaths(failed.Command, failed.Output)
	if _, network := s.command(Tests); failed.Step != Setup {
		denied = append(denied, box.DeniedHosts(failed.Command, failed.Output, network, sandbox.Exit{})...)
	}
	words := failed.Command + "\n" + failed.Output

	given := box.Environ()
	for _, name := range mentions(variableMention, words) {
		isGiven := slices.ContainsFunc(given, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
		if s.cfg.Getenv(name) != "" && !isGiven && !s.cfg.IsCredential(name) {
			denied = append(denied, "the variable "+name+": list it in repo.env if the command needs it")
		}
	}
	for _, name := range mentions(fileMention, strings.ReplaceAll(words, box.Dir+"/", "")) {
		inCheckout, err := os.Stat(filepath.Join(s.cfg.Root, name))
		_, notInWorktree := os.Lstat(filepath.Join(box.Dir, name))
		switch onlyInCheckout := filepath.IsLocal(name) && err == nil && inCheckout.Mode().IsRegular() && notInWorktree != nil; {
		case onlyInCheckout && filepath.Clean(name) == ".env":
			denied = append(denied, "the file .env, which may hold bureau's keys: list the variables that the command needs in repo.env")
		case onlyInCheckout:
			denied = append(denied, "the file "+name+", which only your checkout has: list it in repo.copy_files if the command needs it")
		}
	}
	return denied[:min(len(denied), 6)]
}

func mentions(pattern *regexp.Regexp, words string) []string {
	return slices.Compact(slices.Sorted(slices.Values(pattern.FindAllString(words, -1))))
}

// MissingPrograms lists the programs that the commands name, and that cannot be
// found in the sandbox. It runs neither command, and needs no clone.
func MissingPrograms(ctx context.Context, cfg *config.Config) (missing []string, err error) {
	scratch, err := os.MkdirTemp("", "bureau-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	var script string
	for _, name := range programs(cfg.SetupCmd() + "\n" + cfg.TestCmd() + "\n" + cfg.ChosenCheckCmd()) {
		quoted, _ := syntax.Quote(name, syntax.LangPOSIX)
		script += "command -v " + quoted + " >/dev/null || echo " + quoted + "\n"
	}
	var out strings.Builder
	_, err = confine(cfg, findTools(cfg), scratch, scratch).Shell(ctx, script, sandbox.Offline, &out)
	return strings.Fields(out.String()), err
}

// programs are those that a script starts from the machine, and not from its
// worktree. It stops at whatever may change where they are looked for.
func programs(script string) (names []string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil
	}
	certain := true
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.Assign:
			certain = certain && (node.Name == nil || node.Name.Value != "PATH")
		case *syntax.FuncDecl, *syntax.IfClause:
			certain = false
		case *syntax.BinaryCmd:
			certain = certain && node.Op != syntax.OrStmt
		case *syntax.CallExpr:
			setsPath := len(node.Assigns) > 0 && node.Assigns[0].Name != nil && node.Assigns[0].Name.Value == "PATH"
			if len(node.Args) == 0 || setsPath {
				continue
			}
			name := node.Args[0].Lit()
			certain = certain && name != "." && name != "source" && name != "eval"
			inWorktree := strings.Contains(name, "/") && !filepath.IsAbs(name)
			if certain && name != "" && !inWorktree && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}
