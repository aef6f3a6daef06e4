package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"bureau/pkg/agent"
	"bureau/pkg/fault"
	"bureau/pkg/github"
	"bureau/pkg/livecheck"
	"bureau/pkg/repo"
	"bureau/pkg/sandbox"
	"bureau/pkg/schedule"
	"bureau/pkg/ticket"
)

// local is the repository as far as it is known without a key.
func (c *checker) local() *repo.Repo {
	checkout, _ := c.checkout()
	origin, _ := github.Locate(checkout.Remote, c.cfg.Repo.GitHub)
	return &repo.Repo{Config: c.cfg, Name: origin.String()}
}

// inUse lists the stages that are on, and build even if it is off, so that one agent is always checked.
func (c *checker) inUse() (used []ticket.Stage) {
	for _, row := range ticket.Stages {
		switchedOn := row.Key != "" && c.cfg.On(row.Stage)
		if switchedOn || row.Stage == ticket.Build {
			used = append(used, row.Stage)
		}
	}
	return used
}

func (c *checker) agent() Result {
	var runners, payers []string
	for _, stage := range c.inUse() {
		runners = append(runners, (&repo.Repo{Config: c.cfg}).Runners(stage)...)
	}
	slices.Sort(runners)
	for _, runner := range slices.Compact(runners) {
		login, err := agent.Check(c.ctx, repo.AgentRequest(c.cfg, runner))
		if err != nil {
			return failed(err, "install "+runner+" on PATH, and log in")
		}
		payers = append(payers, runner+" is logged in, and paid for by "+login.Payer)
	}
	return ok("%s", strings.Join(payers, "; "))
}

func (c *checker) sandbox() Result {
	if c.cfg.Agents.Sandbox == "off" {
		return warn("agents.sandbox is off, so the agent's code can read your keys", "remove that setting")
	}
	if err := sandbox.Probe(c.ctx); err != nil {
		return fail(strings.TrimSuffix(err.Error(), ": "+sandbox.Remedy), sandbox.Remedy)
	}
	return ok("the agent, setup and tests are confined")
}

func (c *checker) disk() Result {
	if err := (&repo.Repo{Config: c.cfg}).CheckDisk(); err != nil {
		return fail(err.Error(), "free some space")
	}
	return ok("at least %d MB are free", c.cfg.Agents.MinFreeDiskMB)
}

func (c *checker) leftovers() Result {
	if left := livecheck.Leftovers(repo.Folder(c.cfg.Home, c.local().Name)); len(left) > 0 {
		return warn("a live check may have left "+list(left), "run `bureau doctor --live`, which removes them first")
	}
	return ok("no live check has left anything")
}

func (c *checker) pauses() Result {
	r := c.local()
	for _, stage := range c.inUse() {
		switch err := r.Paused(stage); fault.Of(err) {
		case fault.None:
		case fault.Waiting:
			fix := "delete pauses.json in " + c.cfg.Home
			if c.cfg.TelegramBotToken != "" {
				fix = "send /resume to the Telegram bot, or " + fix
			}
			return warn(err.Error(), fix)
		case fault.UsageLimit:
			return warn(err.Error(), "wait, or raise the limit that it names")
		default:
			return failed(err, "delete the file")
		}
	}
	return ok("none")
}

// installed gives the schedule's entries, which are the same for ticks and for a service.
func (c *checker) installed() (schedule.Job, []schedule.Entry, error) {
	job, err := (&repo.Repo{Config: c.cfg}).Job(false)
	if err != nil {
		return job, nil, err
	}
	entries, err := schedule.Installed(job)
	return job, entries, err
}

func (c *checker) schedule() Result {
	_, entries, err := c.installed()
	switch {
	case len(entries) > 0:
		return ok("installed in %s; `bureau doctor --bare` checks what it sees", entries[0].Kind)
	case err != nil:
		return warn(err.Error(), "repair the scheduler, or keep `bureau serve` running")
	}
	return warn("none is installed, so tickets move only while you run shepherd, tick or serve", "run `bureau schedule install`")
}

func (c *checker) lastTick() Result {
	r, err := repo.Keyless(c.ctx, c.cfg)
	if err != nil {
		return skip("git and github")
	}
	last := r.LastTick()
	job, entries, _ := c.installed()
	timing, err := schedule.Parse(job.Every, job.Cron)
	const fix = "read " + schedule.LogFile + ", and run `bureau doctor --bare`"
	ago := fmt.Sprintf("%s ago", time.Since(last).Round(time.Second))
	switch {
	case last.IsZero() && len(entries) > 0:
		return warn("the schedule has not run a tick yet", "if that lasts, "+fix)
	case last.IsZero():
		return ok("none yet")
	// One missed tick may be a sleeping laptop or a long tick.
	case len(entries) > 0 && err == nil && time.Now().After(timing.Next(timing.Next(last))):
		return warn(ago+", and the schedule has missed two turns since", fix)
	}
	return ok("%s", ago)
}

func (c *checker) telegram() Result {
	cfg := c.cfg
	switch isOff := cmp.Or(cfg.TelegramBotToken, cfg.TelegramAlertChatID) == ""; {
	case isOff && cfg.SlackWebhookURL != "":
		return ok("not used: alerts go to Slack")
	case isOff:
		return warn("alerts are off, so only Linear shows that a ticket needs you",
			"put a token from @BotFather in .env as TELEGRAM_BOT_TOKEN, and run `bureau init`; or put a Slack webhook there as BUREAU_SLACK_WEBHOOK_URL")
	}
	if err := repo.NewAlerts(cfg, "", "").Check(c.ctx); err != nil {
		return failed(err, "correct TELEGRAM_BOT_TOKEN and TELEGRAM_ALERT_CHAT_ID in .env; `bureau init` finds the chat")
	}
	return ok("the bot can reach the chat")
}

func (c *checker) slack() Result {
	if c.cfg.SlackWebhookURL == "" {
		return ok("not used")
	}
	if err := repo.NewAlerts(c.cfg, "", "").CheckSlack(c.ctx); err != nil {
		return failed(err, "correct BUREAU_SLACK_WEBHOOK_URL in .env")
	}
	return ok("Slack knows the webhook")
}
