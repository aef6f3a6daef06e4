package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"bureau/pkg/agent"
	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/repo"
	"bureau/pkg/schedule"
	"bureau/pkg/ticket"
)

// This file has the part of `bureau schedule` that is for GitHub Actions.

func workflowOf(r *repo.Repo, job schedule.Job) schedule.Workflow {
	w := schedule.Workflow{Job: job, Parallel: r.Config.Agents.MaxParallel, Variables: slices.Concat(r.Config.Agents.PassEnv, r.Config.Repo.Env, r.Config.MCPVariables())}
	for _, name := range runnersInUse(r.Config) {
		runner := agent.About(name)
		w.Packages, w.Variables = append(w.Packages, runner.Package), append(w.Variables, runner.Token)
	}
	for _, profile := range r.Config.ServiceProfiles {
		w.Variables = append(w.Variables, profile.GitHubTokenEnv)
	}
	w.Variables = slices.DeleteFunc(w.Variables, func(name string) bool { return name == "" || name == "GH_TOKEN" || strings.Contains(name, "=") })
	slices.Sort(w.Variables)
	w.Variables = slices.Compact(w.Variables)
	return w
}

func runnersInUse(cfg *config.Config) (names []string) {
	for _, row := range ticket.Stages {
		if cfg.On(row.Stage) {
			names = append(names, (&repo.Repo{Config: cfg}).Runners(row.Stage)...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func installWorkflow(cmd *cobra.Command, cfg *config.Config, w schedule.Workflow, force bool) error {
	entry, err := w.Render()
	switch {
	case err != nil:
		return err
	case cfg.Agents.Sandbox == "off":
		return fault.BadConfig.Errorf(`with agents.sandbox off, the agent could read every secret of its job: set it to "required"`)
	case cfg.DryRun:
		return reportEntries(cmd, []schedule.Entry{entry}, "Would write", true)
	}
	if err := w.Install(force); err != nil {
		return err
	}
	cmd.PrintErr(`Before you commit it, give the jobs a binary. bureau has no hosted release, so build
one in its source folder, and attach it to a release of your own repository:
  CGO_ENABLED=0 GOOS=linux GOARCH=amd64 go build -o /tmp/bureau ./cmd/bureau
  gh release create bureau-binary /tmp/bureau --prerelease --notes 'For the bureau workflow'
Then set the secrets.
  base64 <.bureau.json | tr -d '\n' | gh secret set BUREAU_CONFIG_BASE64   # unless it is committed
`)
	login := []string{"BUREAU_GITHUB_APP_ID", "BUREAU_GITHUB_APP_KEY"}
	if !cfg.HasGitHubApp() {
		login = []string{"GH_TOKEN"}
		cmd.PrintErrln("  # BUREAU_GH_TOKEN is a classic personal token with the repo scope.")
	}
	for _, name := range slices.Concat(login, []string{"LINEAR_API_KEY", "TELEGRAM_BOT_TOKEN", "TELEGRAM_ALERT_CHAT_ID", "BUREAU_SLACK_WEBHOOK_URL"}, w.Variables) {
		cmd.PrintErrln("  gh secret set", schedule.SecretFor(name))
	}
	for _, name := range runnersInUse(cfg) {
		runner := agent.About(name)
		hasKey := slices.ContainsFunc(runner.Keys, func(key string) bool { return slices.Contains(w.Variables, key) })
		if runner.Token == "" && !hasKey {
			cmd.PrintErrf("%s has no login there: name %s in agents.pass_env, and install again with --force.\n", name, runner.Keys[0])
		}
	}
	return reportEntries(cmd, []schedule.Entry{entry}, "Wrote", false)
}
