package workspace

import "context"

// Git runs git in a repository that is not bureau's clone, for set-up and
// trials. It runs no hook, and gives the output without its last newline.
func Git(ctx context.Context, dir string, args ...string) (string, error) {
	return checkoutGit(dir).line(ctx, args...)
}

func checkoutGit(dir string) command {
	return command{dir: dir, env: inheritedEnv()}.with("LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0",
		"GIT_CONFIG_PARAMETERS='core.hooksPath=/dev/null' 'maintenance.auto=false'")
}

// Ignores reports whether git would leave a path out of a commit. A tracked file is never ignored.
func Ignores(ctx context.Context, root, path string) (bool, error) {
	return yesOrNo(Git(ctx, root, "check-ignore", "--quiet", path))
}
