package agent

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bureau/pkg/home"
)

// Server is an MCP server that the operator chose. It has a Command or a URL.
type Server struct {
	Name     string
	ReadOnly bool // its tools change nothing, so a read-only run gets it too

	Command []string
	Env     []string // NAME=value

	URL                 string
	Header, HeaderValue string // what authorises a request, if anything
}

// servers lists those that this run may use. A persona that lists its tools must name a server.
func (req Request) servers() []Server {
	return slices.DeleteFunc(slices.Clone(req.Servers), func(s Server) bool {
		return (req.ReadOnly && !s.ReadOnly) || !req.allows(s.tool())
	})
}

// tool stands for all of the server's tools, in Claude Code's names.
func (s Server) tool() string { return "mcp__" + s.Name }

// launcher writes a script that starts the server, and gives the command that runs it.
//
// A CLI would start the server in the worktree, with variables that point tools
// at the branch's cache. There npx, python -m or a relative path would run the
// branch's code outside the sandbox. So the server gets an empty directory, and
// a fresh environment. Its secrets are in the script, where no command can read them.
func (s Server) launcher(scratch string) (argv []string, err error) {
	dir, script := filepath.Join(scratch, "mcp-"+s.Name), filepath.Join(scratch, "mcp-"+s.Name+".sh")
	env := append([]string{"PATH=" + home.AbsolutePath(os.Getenv("PATH")), "HOME=" + os.Getenv("HOME")}, s.Env...)
	lines := fmt.Sprintf("cd %s && export %s && exec %s\n", shellWords(dir), shellWords(env...), shellWords(s.Command...))
	return []string{"/usr/bin/env", "-i", "/bin/sh", script}, errors.Join(os.Mkdir(dir, 0o700), os.WriteFile(script, []byte(lines), 0o600))
}

// shellWords quotes for any sh, also a value with line breaks, which syntax.Quote declines.
func shellWords(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}
