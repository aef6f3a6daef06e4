// Package setup is `bureau init`: it finds out what it can, asks the rest, and
// then writes.
//
// Each answer comes from a flag, else from the configuration as it stands, else
// from the form, whose suggestion is what was found. So a second run asks only
// what is still open, and keeps the operator's edits. Prepare writes nothing:
// it gives the steps, which a dry run prints and a real one does.
package setup

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"bureau/pkg/agent"
	"bureau/pkg/alert"
	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/github"
	"bureau/pkg/linear"
	"bureau/pkg/repo"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// Answers are those given as flags. What is empty is left open.
type Answers struct {
	Team, Label, GitHub, Base, TestCmd, Runner, Chat string
	Projects                                         []string
	States                                           map[string]string
	QA, Merge, Create                                *bool
	Yes                                              bool // take every suggestion
}

// Step is one write.
type Step struct {
	What string // such as "create the state Build in Linear"
	Do   func() error
}

// interview gathers the answers. It keeps cfg in step with the changes, since
// later questions depend on earlier ones.
type interview struct {
	Answers
	ctx   context.Context
	cfg   *config.Config
	form  *Form
	fresh bool // the file names no team yet

	client    *linear.Client
	workspace *linear.Workspace
	team      *linear.Team

	changes   []config.Change
	secrets   map[string]string // for .env
	creations []Step            // in Linear
	chatName  string
}

// Prepare gives the steps that set the checkout up, and leaves cfg as it will be after them.
func Prepare(ctx context.Context, cfg *config.Config, given Answers, form *Form) ([]Step, error) {
	in := &interview{Answers: given, ctx: ctx, cfg: cfg, form: form, fresh: cfg.Team().Key == "", secrets: map[string]string{}}
	cfg.RetrySeconds = min(cfg.RetrySeconds, 5) // somebody is waiting
	if cfg.SchemaURL == "" {
		cfg.SchemaURL = "./" + schemaFile
		in.set("$schema", cfg.SchemaURL)
	}
	for _, part := range []func() error{
		in.logIn, in.chooseTeam, in.chooseProjects, in.locate, in.chooseBase, in.chooseTests,
		in.chooseStages, in.mapStates, in.chooseLabel, in.offerToCreate, in.findChat,
	} {
		if err := part(); cmp.Or(form.stopped(), err) != nil {
			return nil, cmp.Or(form.stopped(), err)
		}
	}
	steps, err := in.files()
	return append(steps, in.creations...), err
}

func (in *interview) set(key string, value any) {
	in.changes = append(in.changes, config.Set(key, value))
}

// settle takes a flag's value if there is one. Otherwise it asks, if the question is open.
func (in *interview) settle(flag string, open bool, question, suggestion string, accept func(string) error) error {
	switch flag = strings.TrimSpace(flag); {
	case flag != "":
		return accept(flag)
	case open:
		return in.form.ask(question, suggestion, accept)
	}
	return nil
}

func (in *interview) locate() error {
	checkout, _ := workspace.Inspect(in.ctx, in.cfg.Root) // the closing checks report what git lacks
	_, unknown := github.Locate(checkout.Remote, in.cfg.Repo.GitHub)
	return in.settle(in.GitHub, unknown != nil, "GitHub repository, as owner/name", "", func(name string) error {
		found, err := github.Locate(checkout.Remote, name)
		if err != nil {
			return fault.BadConfig.Errorf("bureau cannot tell the GitHub repository; give it as owner/name (--github), or point origin at it")
		}
		in.cfg.Repo.GitHub = found.String()
		in.set("repo.github", found.String())
		return nil
	})
}

// chooseBase leaves the default branch unwritten, so that bureau follows a rename.
func (in *interview) chooseBase() error {
	const unknown = "the remote's default"
	usual, open := unknown, in.fresh && in.cfg.Repo.BaseBranch == ""
	if open && in.form != nil {
		if client, _, err := repo.OpenGitHub(in.ctx, in.cfg); err == nil {
			found, _ := client.Repository(in.ctx) // the closing checks report a failure
			usual = cmp.Or(found.DefaultBranch, unknown)
		}
	}
	return in.settle(in.Base, open, "Base branch", usual, func(branch string) error {
		if branch == usual && in.Base == "" {
			return nil
		}
		in.cfg.Repo.BaseBranch = branch
		return in.setChecked("repo.base_branch", branch)
	})
}

// setChecked refuses a value that would not load, while there is time to ask again.
func (in *interview) setChecked(key, value string) error {
	if _, _, err := config.Edited("", config.Set(key, value)); err != nil {
		_, reason, _ := strings.Cut(err.Error(), " ") // the place is in no file
		return fault.BadConfig.Errorf("%s", reason)
	}
	in.set(key, value)
	return nil
}

func (in *interview) chooseTests() error {
	open := in.fresh && in.cfg.Source("repo.test_cmd") == ""
	return in.settle(in.TestCmd, open, "Test command", in.cfg.TestCmd(), func(command string) error {
		if command != "" {
			in.cfg.Repo.TestCmd = command
			in.set("repo.test_cmd", command)
		}
		return nil
	})
}

func (in *interview) chooseStages() error {
	usual := []ticket.Stage{ticket.Spec, ticket.ReviewSpec, ticket.Build, ticket.QA, ticket.CodeReview, ticket.Merge}
	open := !slices.ContainsFunc(usual, func(s ticket.Stage) bool { return in.cfg.Source("agents."+s.Info().Key+".enabled") != "" })
	if open && in.QA == nil {
		in.QA = new(in.form.confirm("Have a QA stage add missing tests?"))
	}
	if open && in.Merge == nil {
		in.Merge = new(in.form.confirm("Merge approved pull requests once CI is green?"))
	}
	for _, stage := range usual {
		switch {
		case stage == ticket.QA && in.QA != nil:
			in.turn(stage, *in.QA)
		case stage == ticket.Merge && in.Merge != nil:
			in.turn(stage, *in.Merge)
		case open, stage == ticket.CodeReview && in.Merge != nil && *in.Merge: // nothing merges unreviewed
			in.turn(stage, true)
		}
	}
	return in.settle(in.Runner, in.fresh && in.cfg.Source("agents.runner") == "", "Agent, "+strings.Join(agent.Names(), " or "), in.cfg.Agents.Runner, func(runner string) error {
		return in.setChecked("agents.runner", strings.ToLower(runner))
	})
}

// turn keeps a stage's own runner and model.
func (in *interview) turn(stage ticket.Stage, on bool) {
	name := stage.Info().Key
	key, current := "agents."+name, in.cfg.Agents.Stages[name]
	if in.cfg.Source(key+".runner") == "file" || in.cfg.Source(key+".model") == "file" {
		key += ".enabled"
	}
	if in.cfg.Agents.Stages == nil {
		in.cfg.Agents.Stages = map[string]config.Switch{}
	}
	current.Enabled = on
	in.cfg.Agents.Stages[name] = current
	in.set(key, on)
}

// findChat never fails: alerts can be set up later, and the closing checks say how.
func (in *interview) findChat() error {
	cfg := in.cfg
	if cfg.TelegramBotToken == "" && in.fresh {
		if cfg.TelegramBotToken = in.form.secret("Telegram bot token from @BotFather, for alerts (Enter skips)"); cfg.TelegramBotToken != "" {
			in.secrets["TELEGRAM_BOT_TOKEN"] = cfg.TelegramBotToken.Reveal()
		}
	}
	chat := strings.TrimSpace(in.Chat)
	bot := alert.New(alert.Options{Token: cfg.TelegramBotToken, APIURL: cfg.TelegramAPIURL})
	for chat == "" && cfg.TelegramBotToken != "" && cfg.TelegramAlertChatID == "" && (in.form != nil || in.Yes) {
		id, name, err := bot.FindChat(in.ctx)
		// Anyone can write to a bot, so the operator sees whose chat it is.
		if err == nil && in.form.confirm("Send alerts to the chat with "+name+"?") {
			chat, in.chatName = id, name
			break
		}
		in.form.say("  %v", cmp.Or(err, fault.BadConfig.Errorf("send the bot a message in the chat for alerts")))
		if in.form == nil || !in.form.confirm("Look again?") || in.form.stopped() != nil {
			break
		}
	}
	if chat != "" && chat != cfg.TelegramAlertChatID.Reveal() {
		in.secrets["TELEGRAM_ALERT_CHAT_ID"], cfg.TelegramAlertChatID = chat, text.Secret(chat)
	}
	return nil
}
