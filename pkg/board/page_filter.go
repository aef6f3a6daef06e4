package board

import (
	"strconv"
	"strings"

	. "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"
)

func (o *overview) filters() Node {
	return Form(ID("filters"), Role("search"), Action("/"),
		Input(Type("search"), Name("q"), Value(o.Search), Attr("dir", "auto"), Placeholder("Find a ticket"), Aria("label", "Find a ticket")),
		If(len(o.Repos) > 1 || o.Repo != "", filterMenu("repo", "Repository", "All repositories", o.Repos, o.Repo)),
		filterMenu("flight", "Flight", "All flights", o.Flights, o.Flight),
		filterMenu("tag", "Tag", "All tags", o.Tags, o.Tag),
		menu("days", "Period", Map(periods, func(days int) Node {
			return Option(Value(strconv.Itoa(days)), If(days == o.Days, Selected()), Textf("%d days", days))
		})),
		If(o.alone() != nil, hiddenInput("column", o.Column)),
		Button(Class("apply"), Text("Apply")),
	)
}

func menu(name, label string, options ...Node) Node {
	return Select(ID(name), Name(name), Aria("label", label), Group(options))
}

// filterMenu always offers what is chosen, even when no ticket has it any longer.
func filterMenu(name, label, all string, choices []string, chosen string) Node {
	if chosen != "" && !containsFold(choices, chosen) {
		choices = append([]string{chosen}, choices...)
	}
	return If(len(choices) > 0, menu(name, label,
		Option(Value(""), Text(all)),
		// The id keeps a live update from giving the selected option another's name.
		Map(choices, func(choice string) Node {
			return Option(ID(name+":"+choice), If(strings.EqualFold(choice, chosen), Selected()), Text(choice))
		}),
	))
}

// filterNotice says that a filter applies, and stays in view as the page scrolls.
func (o *overview) filterNotice() Node {
	found := len(o.NeedsYou.Cards)
	for _, c := range o.Columns {
		found += c.found()
	}
	term := func(kind, value string) Node {
		return If(value != "", Span(Class("chip"), Text(kind+" "), El("bdi", Text(value))))
	}
	return If(o.applies(), P(ID("filtered"),
		B(Textf("%d %s", found, choose(found == 1, "ticket matches", "tickets match"))),
		term("search:", o.Search), term("repository:", o.Repo), term("flight:", o.Flight), term("tag:", o.Tag),
		A(Href(o.unfiltered().link()), Text("Clear the filter")),
	))
}
