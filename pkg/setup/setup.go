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
	"strings"

	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/linear"
)

// Answers are those given as flags. What is empty is left open.
type Answers struct {
	Team, Label, GitHub, Base, TestCmd, CheckCmd, Runner, Chat string
	Projects                                                   []string
	States                                                     map[string]string
	QA, Merge, Create                                          *bool
	Yes                                                        bool // take every suggestion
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
	ctx      context.Context
	cfg      *config.Config
	form     *Form
	firstRun bool // the file names no team yet

	client    *linear.Client
	workspace *linear.Workspace
	teams     []*linear.Team // that this run sets up
	team      *linear.Team   // the one whose turn it is

	changes   []config.Change
	secrets   map[string]string // for .env
	creations []Step            // in Linear
	chatName  string
}

// Prepare gives the steps that set the checkout up, and leaves cfg as it will be after them.
func Prepare(ctx context.Context, cfg *config.Config, given Answers, form *Form) ([]Step, error) {
	in := &interview{Answers: given, ctx: ctx, cfg: cfg, form: form, firstRun: cfg.Team().Key == "", secrets: map[string]string{}}
	cfg.RetrySeconds = min(cfg.RetrySeconds, 5) // somebody is waiting
	if cfg.SchemaURL == "" {
		cfg.SchemaURL = "./" + schemaFile
		in.set("$schema", cfg.SchemaURL)
	}
	for _, part := range []func() error{
		in.logIn, in.chooseTeams, in.trustViewer, in.chooseProjects, in.chooseRepository, in.chooseBase, in.chooseTests, in.chooseChecks, in.chooseSpecs,
		in.chooseStages, in.eachTeam(in.mapStates), in.chooseLabel, in.eachTeam(in.offerToCreate), in.findChat, in.askForSlack,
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

// flagOrAsk takes a flag's value if there is one. Otherwise it asks, if the question is open.
func (in *interview) flagOrAsk(flag string, open bool, question, suggestion string, accept func(string) error) error {
	switch flag = strings.TrimSpace(flag); {
	case flag != "":
		return accept(flag)
	case open:
		return in.form.ask(question, suggestion, accept)
	}
	return nil
}

// setChecked refuses a value that would not load, while there is time to ask again.
func (in *interview) setChecked(key, value string) error {
	if _, _, err := config.Edited("", config.Set(key, value)); err != nil {
		_, reason, _ := strings.Cut(err.Error(), " ") // drop the file and line, since the value came from a flag or an answer
		return fault.BadConfig.Errorf("%s", reason)
	}
	in.set(key, value)
	return nil
}
