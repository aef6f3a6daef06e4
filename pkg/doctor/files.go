package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bureau/pkg/agent"
	"bureau/pkg/config"
	"bureau/pkg/flight"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// root is known even when the configuration does not load.
func (c *checker) root() string {
	if c.cfg != nil {
		return c.cfg.Root
	}
	root, _ := workspace.Git(c.ctx, ".", "rev-parse", "--show-toplevel")
	return cmp.Or(root, ".")
}

func (c *checker) config() Result {
	switch {
	case c.loadErr != nil:
		return failed(c.loadErr, "correct it; docs/configuration.md lists every key")
	case c.cfg.Missing:
		return fail("there is no "+c.cfg.Path, "run `bureau init`")
	case c.cfg.Team().Key == "":
		return fail(c.cfg.Path+" names no team", "run `bureau init`")
	case len(c.cfg.Warnings) > 0:
		return warn(strings.Join(c.cfg.Warnings, "; "), "correct or remove the setting")
	}
	return ok("%s", c.cfg.Path)
}

func (c *checker) stages() Result {
	var on []ticket.Stage
	for _, row := range ticket.Stages {
		if row.Key != "" && c.cfg.On(row.Stage) {
			on = append(on, row.Stage)
		}
	}
	switch {
	case c.cfg.Missing:
		return skip("config")
	case len(on) == 0:
		return fail("every stage is off", "run `bureau init`, or turn stages on under agents")
	case !c.cfg.On(ticket.Build):
		return warn("agents.implement is off, so tickets wait in Build", "set agents.implement to true")
	case c.cfg.HasManualMergeMode():
		return ok("%s; agents.merge_mode leaves merging to a person", list(on))
	case !c.cfg.On(ticket.Merge):
		return warn(`agents.merge is off, which means "open a PR and stop" (bash Bureau merged even so)`, "to have bureau merge, run `bureau init --merge`")
	}
	return ok("%s", list(on))
}

func (c *checker) commands() Result {
	for _, name := range c.cfg.Repo.CopyFiles {
		if _, err := os.Stat(filepath.Join(c.cfg.Root, name)); err != nil {
			return fail(name+" in repo.copy_files does not exist", "create the file, or take it out of repo.copy_files")
		}
	}
	for _, name := range slices.Concat(c.cfg.Repo.Env, c.cfg.Agents.PassEnv, c.cfg.MCPVariables()) {
		if !strings.Contains(name, "=") && c.cfg.Getenv(name) == "" {
			return warn(name+" is listed in repo.env, agents.pass_env or agents.mcp_servers, and is not set", "put it in "+c.cfg.EnvName())
		}
	}
	if c.cfg.TestCmd() == "" {
		return warn("there is no test command, so only CI tests the agent's work", "set repo.test_cmd")
	}
	return ok("test: %s; setup: %s", c.cfg.TestCmd(), cmp.Or(c.cfg.SetupCmd(), "none"))
}

func (c *checker) flights() Result {
	set, errs := flight.Load(c.cfg.Root, "")
	var names []string
	for _, f := range set.Flights {
		names = append(names, f.Name)
		if _, err := (&repo.Repo{Config: c.cfg, Flights: func() (*flight.Set, []error) { return set, nil }}).For(f.Name); err != nil {
			errs = append(errs, err)
		}
	}
	if len(errs) > 0 {
		return fail(errors.Join(errs...).Error(), "correct the file under .bureau, or remove it")
	}
	return ok("%s", cmp.Or(list(names), "none"))
}

func (c *checker) envFile() Result {
	root := c.root()
	cfg := config.LoadVariables(root) // which works though the configuration is broken
	name := cfg.EnvName()
	info, err := os.Stat(cfg.EnvPath())
	if err != nil {
		return ok("there is no %s", name)
	}
	ignored := true
	if inCheckout := filepath.IsLocal(name); inCheckout {
		ignored, err = workspace.Ignores(c.ctx, root, name)
	}
	switch {
	case err != nil:
		return skip("git")
	case !ignored:
		return fail("git does not ignore "+name+", so its keys could be committed",
			fmt.Sprintf("add /%s to .gitignore; if it is tracked, run `git rm --cached %[1]s` and replace its keys", name))
	case info.Mode().IsRegular() && info.Mode().Perm()&0o077 != 0:
		return warn("other users of this machine can read "+name, "run `chmod 600 "+name+"`")
	}
	return ok("%s is private, and ignored by git", name)
}

// fromBash says what became of bash Bureau's own settings.
func (c *checker) fromBash() Result {
	found := c.cfg.FromBash
	var parts []string
	for _, part := range []struct {
		title string
		items []string
	}{{"bureau merges nothing", found.NoMerge}, {"read", found.Mapped}, {"built in", found.BuiltIn}, {"ignored", found.Ignored}} {
		if len(part.items) > 0 {
			parts = append(parts, part.title+": "+list(part.items))
		}
	}
	detail := cmp.Or(strings.Join(parts, "; "), "no setting is bash Bureau's alone")
	if len(found.NoMerge) > 0 {
		return warn(detail, "merge by hand, or do as each reason says")
	}
	return ok("%s", detail)
}

func (c *checker) keys() Result {
	if _, err := repo.LinearAuth(c.cfg); err != nil {
		return failed(err, "run `bureau init`")
	}
	var unsaved []string
	for _, name := range []string{"LINEAR_API_KEY", "LINEAR_ACCESS_TOKEN", "LINEAR_WEBHOOK_SECRET", "TELEGRAM_BOT_TOKEN", "TELEGRAM_ALERT_CHAT_ID", "GH_TOKEN",
		"BUREAU_SLACK_WEBHOOK_URL", "BUREAU_GITHUB_APP_ID", "BUREAU_GITHUB_APP_KEY", "BUREAU_NO_MERGE", "BUREAU_STOP_REQUESTED"} {
		if os.Getenv(name) != "" && !c.cfg.InEnvFile(name) {
			unsaved = append(unsaved, name)
		}
	}
	if len(unsaved) > 0 {
		return warn("set in this shell only, which a schedule does not see: "+list(unsaved), "move to "+c.cfg.EnvName()+" whatever is listed")
	}
	return ok("no key is set in this shell alone")
}

func (c *checker) git() Result {
	version, err := workspace.Git(c.ctx, ".", "version")
	if err != nil {
		return failed(err, "install git 2.38 or later")
	}
	var major, minor int
	_, _ = fmt.Sscanf(version, "git version %d.%d", &major, &minor)
	if major*1000+minor < 2038 {
		return fail(version+" cannot merge without a worktree", "install git 2.38 or later")
	}
	checkout, err := c.checkout()
	if err != nil {
		return failed(err, "correct git's configuration")
	}
	if c.cfg != nil && c.cfg.HasGitHubApp() && !checkout.Sign {
		return ok("commits are by the GitHub App")
	}
	return ok("commits are by %s <%s>", checkout.AuthorName, checkout.AuthorEmail)
}

// modelKey says whether a model API key reaches the agent. It may be the application's own, so it does only through agents.pass_env.
func (c *checker) modelKey() Result {
	var given, withheld []string
	for _, runner := range agent.All() {
		if c.cfg.InEnvFile(runner.Token) && !slices.Contains(c.cfg.Agents.PassEnv, runner.Token) {
			return warn(runner.Token+" in .env is not given to the agent", "list it in agents.pass_env")
		}
		for _, name := range runner.Switches {
			if os.Getenv(name) != "" && !slices.Contains(c.cfg.Agents.PassEnv, name) {
				return warn(name+" is set in this shell, and is not given to the agent", "to use that provider, put its variables in .env and list them in agents.pass_env")
			}
		}
		for _, name := range runner.Keys {
			switch {
			case c.cfg.Getenv(name) == "":
			case slices.Contains(c.cfg.Agents.PassEnv, name):
				given = append(given, name)
			default:
				withheld = append(withheld, name)
			}
		}
	}
	switch {
	case len(given) > 0:
		return ok("%s is in agents.pass_env, so the agent may spend on it", list(given))
	case len(withheld) > 0:
		return ok("%s is not given to the agent, since it is not in agents.pass_env", list(withheld))
	}
	return ok("none is set")
}
