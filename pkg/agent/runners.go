package agent

import (
	"context"
	"maps"
	"slices"
)

// DefaultRunner is the one whose models the configuration file, flights and tickets name.
const DefaultRunner = "claude"

// runners has a row for each agent CLI.
func runners() map[string]runner {
	return map[string]runner{"claude": claude(), "codex": codex()}
}

// Info is all that the rest of the program knows of a runner.
type Info struct {
	Package string // the npm package that installs it

	// ModelPrefix begins the variables that choose its model, as in
	// PREFIX_IMPLEMENT and PREFIX_DEFAULT. The default runner has none.
	ModelPrefix string

	Efforts  []string // the levels of reasoning effort that it takes
	Keys     []string // model keys, which reach it only through agents.pass_env
	Switches []string // variables that choose another provider, and reach it in the same way
	Token    string   // the variable for its own login on a machine with no browser, if it has one
	Home     string   // the variable that moves its settings and login
	Prefixes []string // variables that begin so are withheld, since they could change who pays
}

type runner struct {
	Info
	logIn    string // the remedy for being logged out
	headroom bool   // Headroom can wrap it
	check    func(context.Context, Request) (Login, error)
	// command gives the arguments, further variables and stdin. It may put
	// files in the directory scratch. The directory temp is for the agent's commands.
	command func(req Request, scratch, temp string) (invocation, error)
	// reader gives the function that takes in each line of the output.
	reader func(*stream) func(line []byte)
}

type invocation struct {
	argv, env []string
	stdin     string
}

// Names lists the runners in alphabetical order.
func Names() []string { return slices.Sorted(maps.Keys(runners())) }

// Efforts lists the levels of reasoning effort that any runner takes.
func Efforts() (levels []string) {
	for _, runner := range All() {
		for _, level := range runner.Efforts {
			if !slices.Contains(levels, level) {
				levels = append(levels, level)
			}
		}
	}
	return levels
}

// About describes a runner. It is zero for a name that is none.
func About(name string) Info { return runners()[name].Info }

// All describes each runner, in the order of Names.
func All() (all []Info) {
	for _, name := range Names() {
		all = append(all, About(name))
	}
	return all
}
