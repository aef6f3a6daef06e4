package agent

import (
	"os"
	"slices"
	"strings"

	"bureau/pkg/home"
	"bureau/pkg/text"
)

// environ is the CLI's environment. A model key in Box.Env is meant for the
// application, and would silently change who pays.
func environ(req Request, more ...string) []string {
	env, own := req.Box.Environ(), About(req.Runner)
	for _, other := range All() {
		for _, prefix := range other.Prefixes {
			env = slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, prefix) })
		}
	}
	for _, name := range []string{own.Token, own.Home} {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	env = slices.Concat(env, more, req.PassEnv)
	for i, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		text.LearnVariable(name, value)
		if name == "PATH" { // the CLI runs unconfined in the worktree, so a relative entry would run the branch's code
			env[i] = "PATH=" + home.AbsolutePath(value)
		}
	}
	return env
}

// passedEnv is PassEnv by name.
func (req Request) passedEnv() map[string]string {
	values := map[string]string{}
	for _, entry := range req.PassEnv {
		name, value, _ := strings.Cut(entry, "=")
		values[name] = value
	}
	return values
}
