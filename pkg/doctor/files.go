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
	"bureau/pkg/flight"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// root is known even when the configuration does not load.
func (e *exam) root() string {
	if e.cfg != nil {
		return e.cfg.Root
	}
	root, _ := workspace.Git(e.ctx, ".", "rev-parse", "--show-toplevel")
	return cmp.Or(root, ".")
}

func (e *exam) config() Result {
	switch {
	case e.loadErr != nil:
		return failed(e.loadErr, "correct it; docs/configuration.md lists every key")
	case e.cfg.Missing:
		return fail("there is no "+e.cfg.Path, "run `bureau init`")
	case e.cfg.Team().Key == "":
		return fail(e.cfg.Path+" names no team", "run `bureau init`")
	case len(e.cfg.Warnings) > 0:
		return warn(strings.Join(e.cfg.Warnings, "; "), "correct or remove the setting")
	}
	return ok("%s", e.cfg.Path)
}

func (e *exam) stages() Result {
	var on []ticket.Stage
	for _, row := range ticket.Stages {
		if row.Key != "" && e.cfg.On(row.Stage) {
			on = append(on, row.Stage)
		}
	}
	switch {
	case e.cfg.Missing:
		return skip("config")
	case len(on) == 0:
		return fail("every stage is off", "run `bureau init`, or turn stages on under agents")
	case !e.cfg.On(ticket.Build):
		return warn("agents.implement is off, so tickets wait in Build", "set agents.implement to true")
	case !e.cfg.On(ticket.Merge):
		return warn(`agents.merge is off, which means "open a PR and stop" (bash Bureau merged even so)`, "to have bureau merge, run `bureau init --merge`")
	}
	return ok("%s", list(on))
}

func (e *exam) commands() Result {
	for _, name := range e.cfg.Repo.CopyFiles {
		if _, err := os.Stat(filepath.Join(e.cfg.Root, name)); err != nil {
			return fail(name+" in repo.copy_files does not exist", "create the file, or take it out of repo.copy_files")
		}
	}
	for _, name := range slices.Concat(e.cfg.Repo.Env, e.cfg.Agents.PassEnv) {
		if !strings.Contains(name, "=") && e.cfg.Getenv(name) == "" {
			return warn(name+" is listed in repo.env or agents.pass_env, and is not set", "put it in .env")
		}
	}
	if e.cfg.TestCmd() == "" {
		return warn("there is no test command, so only CI tests the agent's work", "set repo.test_cmd")
	}
	return ok("test: %s; setup: %s", e.cfg.TestCmd(), cmp.Or(e.cfg.SetupCmd(), "none"))
}

func (e *exam) flights() Result {
	set, errs := flight.Load(e.cfg.Root, "")
	var names []string
	for _, f := range set.Flights {
		names = append(names, f.Name)
		if _, err := (&repo.Repo{Config: e.cfg, Flights: func() (*flight.Set, []error) { return set, nil }}).For(f.Name); err != nil {
			errs = append(errs, err)
		}
	}
	if len(errs) > 0 {
		return fail(errors.Join(errs...).Error(), "correct the file under .bureau, or remove it")
	}
	return ok("%s", cmp.Or(list(names), "none"))
}

func (e *exam) envFile() Result {
	root := e.root()
	info, err := os.Stat(filepath.Join(root, ".env"))
	if err != nil {
		return ok("there is no .env")
	}
	switch ignored, err := workspace.Ignores(e.ctx, root, ".env"); {
	case err != nil:
		return skip("git")
	case !ignored:
		return fail("git does not ignore .env, so its keys could be committed", "add /.env to .gitignore; if it is tracked, run `git rm --cached .env` and replace its keys")
	case info.Mode().Perm()&0o077 != 0:
		return warn("other users of this machine can read .env", "run `chmod 600 .env`")
	}
	return ok(".env is private, and ignored by git")
}

func (e *exam) keys() Result {
	if _, err := repo.LinearAuth(e.cfg); err != nil {
		return failed(err, "run `bureau init`")
	}
	var unsaved []string
	for _, name := range []string{"LINEAR_API_KEY", "LINEAR_ACCESS_TOKEN", "LINEAR_WEBHOOK_SECRET", "TELEGRAM_BOT_TOKEN", "TELEGRAM_ALERT_CHAT_ID", "GH_TOKEN"} {
		if os.Getenv(name) != "" && !e.cfg.InEnvFile(name) {
			unsaved = append(unsaved, name)
		}
	}
	if len(unsaved) > 0 {
		return warn("set in this shell only, which a schedule does not see: "+list(unsaved), "move to .env whatever is listed")
	}
	return ok("none depends on this shell")
}

func (e *exam) git() Result {
	version, err := workspace.Git(e.ctx, ".", "version")
	if err != nil {
		return failed(err, "install git 2.38 or later")
	}
	var major, minor int
	if _, _ = fmt.Sscanf(version, "git version %d.%d", &major, &minor); major*1000+minor < 2038 {
		return fail(version+" cannot merge without a worktree", "install git 2.38 or later")
	}
	checkout, err := e.checkout()
	if err != nil {
		return failed(err, "correct git's configuration")
	}
	return ok("commits are by %s <%s>", checkout.AuthorName, checkout.AuthorEmail)
}

// modelKey explains a key that may be the application's own, and so must not pay unasked.
func (e *exam) modelKey() Result {
	var given, withheld []string
	for _, runner := range agent.All() {
		if e.cfg.InEnvFile(runner.Token) && !slices.Contains(e.cfg.Agents.PassEnv, runner.Token) {
			return warn(runner.Token+" in .env is not given to the agent", "list it in agents.pass_env")
		}
		for _, name := range runner.Keys {
			switch {
			case e.cfg.Getenv(name) == "":
			case slices.Contains(e.cfg.Agents.PassEnv, name):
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
