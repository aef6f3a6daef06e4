package board

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"bureau/pkg/journal"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

const statsTTL = 15 * time.Second

// overview is the front page.
type overview struct {
	frame
	view
	Repos, Flights, Tags []string

	Working  int // whatever the filter
	NeedsYou column
	Columns  []*column
	Charts   []chart
}

func (b *Board) overview(w http.ResponseWriter, r *http.Request) error {
	o := &overview{frame: b.frame("Board"), view: readView(r.URL.Query()), NeedsYou: column{ID: "needs-you", Name: "Needs you"}}
	all := b.repositories()
	var chosen []repoState
	for _, s := range all {
		o.addFilterChoices(s)
		if o.takesRepo(s.repo.Name) {
			chosen = append(chosen, s)
		}
	}
	since := repo.Midnight(time.Now()).AddDate(0, 0, 1-o.Days)
	stats, err := b.stats(chosen, since, journal.Filter{Flight: o.Flight, Tag: o.Tag})
	o.warnUnread("The journal", err)
	o.Charts = charts(stats, since, o.Days)
	o.fillColumns(all, stats)
	if waiting := o.NeedsYou.total(); waiting > 0 {
		o.Title = fmt.Sprintf("(%d) Board", waiting)
	}
	render(w, http.StatusOK, o.page())
	return nil
}

// addFilterChoices offers a repository's name, flights and tags in the filters.
func (o *overview) addFilterChoices(s repoState) {
	o.Repos = append(o.Repos, s.repo.Name)
	for _, c := range s.cards() {
		o.Tags = append(o.Tags, s.repo.Tags(c.entry.Snapshot)...)
	}
	if flights, _ := s.repo.Flights(); flights != nil {
		for _, f := range flights.Flights {
			o.Flights, o.Tags = append(o.Flights, f.Name), append(o.Tags, f.Tags...)
		}
	}
	slices.Sort(o.Flights)
	slices.Sort(o.Tags)
	o.Flights, o.Tags = slices.Compact(o.Flights), slices.Compact(o.Tags)
}

// stats sums the journals, again after statsTTL or as soon as a ticket leaves a plan.
func (b *Board) stats(repos []repoState, since time.Time, f journal.Filter) (journal.Stats, error) {
	key := fmt.Sprintf("stats %d %q", since.Unix(), f)
	var journals []*journal.Journal
	for _, s := range repos {
		journals, key = append(journals, s.repo.Journal), key+s.repo.Config.Root
		if len(s.former) > 0 {
			key += s.former[0].leftAt.String()
		}
	}
	return cached(b, key, statsTTL, func(context.Context) (journal.Stats, error) {
		stats, err := journal.Sum(journals, since, time.Time{}, f)
		// Keep only the tickets that the Done column may show: a busy quarter has thousands of others.
		stats.Tickets = slices.Clone(slices.DeleteFunc(stats.Tickets, func(t journal.TicketStats) bool {
			return !t.Merged || !slices.ContainsFunc(repos, func(s repoState) bool { return s.findFormer(t.Ticket) != nil })
		}))
		return stats, err
	})
}

// fillColumns puts every card in its column.
func (o *overview) fillColumns(repos []repoState, stats journal.Stats) {
	byStage := map[ticket.Stage]*column{}
	for _, row := range ticket.Stages {
		if row.State != "" {
			inUse := row.Stage == ticket.Merge || slices.ContainsFunc(repos, func(s repoState) bool { return s.repo.Config.On(row.Stage) })
			byStage[row.Stage] = &column{ID: string(row.Stage), Name: row.Title, showEmpty: inUse}
			o.Columns = append(o.Columns, byStage[row.Stage])
		}
	}
	var working, waiting, done []*card
	for _, s := range repos {
		runs, err := s.repo.Live.List()
		o.warnUnread("The list of running stages", err)
		if err := s.repo.Paused(ticket.Build); err != nil {
			o.Banners = append(o.Banners, s.repo.Name+": "+clean(err.Error()))
		}
		cards := s.cards()
		for i := range cards {
			switch c := cards[i].withRun(runs); {
			case c.Done && !c.NeedsYou:
				done = append(done, new(c))
			case c.Run != nil:
				working = append(working, new(c))
			default:
				waiting = append(waiting, &cards[i])
			}
		}
		for _, merged := range stats.Tickets {
			if former := s.findFormer(merged.Ticket); former != nil {
				done = append(done, new(former.mergedCard(s.repo)))
			}
		}
	}
	o.Working = len(working)
	for _, c := range slices.Concat(working, waiting) {
		if c.NeedsYou {
			o.NeedsYou.add(c, o.filter)
		} else {
			byStage[c.column()].add(c, o.filter)
		}
	}
	o.NeedsYou.sortByNeed()
	slices.SortFunc(done, func(a, b *card) int { return cmp.Or(b.Since.Compare(a.Since), cmp.Compare(a.Ticket, b.Ticket)) })
	last := &column{ID: "done", Name: "Done", showEmpty: true}
	for _, c := range done {
		last.add(c, o.filter)
	}
	o.Columns = slices.DeleteFunc(append(o.Columns, last), func(c *column) bool { return !c.showEmpty && c.total() == 0 })
}

// alone is the column that the address asks for, or nil for the whole board.
func (o *overview) alone() *column {
	for _, c := range append([]*column{&o.NeedsYou}, o.Columns...) {
		if c.ID == o.Column {
			return c
		}
	}
	return nil
}
