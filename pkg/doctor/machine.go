package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"bureau/pkg/agent"
	"bureau/pkg/alert"
	"bureau/pkg/fault"
	"bureau/pkg/github"
	"bureau/pkg/repo"
	"bureau/pkg/sandbox"
	"bureau/pkg/schedule"
	"bureau/pkg/ticket"
)

// local is the repository as far as it is known without a key.
func (e *exam) local() *repo.Repo {
	checkout, _ := e.checkout()
	origin, _ := github.Locate(checkout.Remote, e.cfg.Repo.GitHub)
	return &repo.Repo{Config: e.cfg, Name: origin.String()}
}

// inUse lists the stages that are on, and build in any case.
func (e *exam) inUse() (used []ticket.Stage) {
	for _, row := range ticket.Stages {
		if row.Stage == ticket.Build || row.Key != "" && e.cfg.On(row.Stage) {
			used = append(used, row.Stage)
		}
	}
	return used
}

func (e *exam) agent() Result {
	var runners, payers []string
	for _, stage := range e.inUse() {
		runners = append(runners, (&repo.Repo{Config: e.cfg}).Runners(stage)...)
	}
	slices.Sort(runners)
	for _, runner := range slices.Compact(runners) {
		login, err := agent.Check(e.ctx, repo.AgentRequest(e.cfg, runner))
		if err != nil {
			return failed(err, "install "+runner+" on PATH, and log in")
		}
		payers = append(payers, runner+" is logged in, and paid for by "+login.Payer)
	}
	return ok("%s", strings.Join(payers, "; "))
}

func (e *exam) sandbox() Result {
	if e.cfg.Agents.Sandbox == "off" {
		return warn("agents.sandbox is off, so the agent's code can read your keys", "remove that setting")
	}
	if err := sandbox.Probe(e.ctx); err != nil {
		return fail(strings.TrimSuffix(err.Error(), ": "+sandbox.Remedy), sandbox.Remedy)
	}
	return ok("the agent, setup and tests are confined")
}

func (e *exam) disk() Result {
	if err := (&repo.Repo{Config: e.cfg}).CheckDisk(); err != nil {
		return fail(err.Error(), "free some space")
	}
	return ok("at least %d MB are free", e.cfg.Agents.MinFreeDiskMB)
}

func (e *exam) pauses() Result {
	r := e.local()
	for _, stage := range e.inUse() {
		switch err := r.Paused(stage); fault.Of(err) {
		case fault.None:
		case fault.Waiting:
			return warn(err.Error(), "send /resume to the Telegram bot, or delete pauses.json in "+e.cfg.Home)
		case fault.UsageLimit:
			return warn(err.Error(), "wait, or raise the limit that it names")
		default:
			return failed(err, "delete the file")
		}
	}
	return ok("none")
}

// installed gives the schedule's entries, which are the same for ticks and for a service.
func (e *exam) installed() (schedule.Job, []schedule.Entry, error) {
	job, err := (&repo.Repo{Config: e.cfg}).Job(false)
	if err != nil {
		return job, nil, err
	}
	entries, err := schedule.Installed(job)
	return job, entries, err
}

func (e *exam) schedule() Result {
	_, entries, err := e.installed()
	switch {
	case len(entries) > 0:
		return ok("installed in %s; `bureau doctor --bare` checks what it sees", entries[0].Kind)
	case err != nil:
		return warn(err.Error(), "mend the scheduler, or keep `bureau serve` running")
	}
	return warn("none is installed, so tickets move only while you run shepherd, tick or serve", "run `bureau schedule install`")
}

func (e *exam) lastTick() Result {
	r, err := repo.Keyless(e.ctx, e.cfg)
	if err != nil {
		return skip("git and github")
	}
	last := r.LastTick()
	job, entries, _ := e.installed()
	timing, err := schedule.Parse(job.Every, job.Cron)
	const fix = "read " + schedule.LogFile + ", and run `bureau doctor --bare`"
	ago := fmt.Sprintf("%s ago", time.Since(last).Round(time.Second))
	switch {
	case last.IsZero() && len(entries) > 0:
		return warn("the schedule has not run a tick yet", "if that lasts, "+fix)
	case last.IsZero():
		return ok("none yet")
	// One missed turn may be a sleeping laptop or a long tick.
	case len(entries) > 0 && err == nil && time.Now().After(timing.Next(timing.Next(last))):
		return warn(ago+", and the schedule has missed two turns since", fix)
	}
	return ok("%s", ago)
}

func (e *exam) telegram() Result {
	cfg := e.cfg
	if cmp.Or(cfg.TelegramBotToken, cfg.TelegramAlertChatID) == "" {
		return warn("alerts are off, so only Linear shows that a ticket needs you", "put a token from @BotFather in .env as TELEGRAM_BOT_TOKEN, and run `bureau init`")
	}
	bot := alert.New(alert.Options{Token: cfg.TelegramBotToken, Chat: cfg.TelegramAlertChatID.Reveal(), APIURL: cfg.TelegramAPIURL})
	if err := bot.Check(e.ctx); err != nil {
		return failed(err, "correct TELEGRAM_BOT_TOKEN and TELEGRAM_ALERT_CHAT_ID in .env; `bureau init` finds the chat")
	}
	return ok("the bot can reach the chat")
}
