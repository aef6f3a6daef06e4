package board

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"bureau/pkg/journal"
	"bureau/pkg/ticket"
)

// statsTTL is how long a sum is shared while nothing is logged: the period moves on.
const statsTTL = time.Minute

// overview is the front page.
type overview struct {
	frame
	view
	Repos, Flights, Tags []string

	Working  int // whatever the filter
	Shipped  int // in the last 24 hours, whatever the filter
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
	since := journal.DaysAgo(o.Days)
	stats, err := b.stats(chosen, o.Days, journal.Filter{Flight: o.Flight, Tag: o.Tag})
	o.warnUnread("The journal", err)
	o.Charts = charts(stats, since, o.Days)
	o.fillColumns(all, since)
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
		o.Tags = append(o.Tags, c.tags()...)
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

// stats is `bureau stats --since DAYSd`, summed again whenever an event is logged.
func (b *Board) stats(repos []repoState, days int, f journal.Filter) (journal.Stats, error) {
	key := fmt.Sprintf("stats %d %q", days, f)
	var journals []*journal.Journal
	for _, s := range repos {
		journals, key = append(journals, s.repo.Journal), fmt.Sprint(key, s.repo.Config.Root, s.journalSize)
	}
	return cached(b, key, statsTTL, func(context.Context) (journal.Stats, error) {
		stats, err := journal.Sum(journals, journal.DaysAgo(days), time.Time{}, f)
		stats.Tickets = nil // a busy quarter has thousands
		return stats, err
	})
}

// fillColumns puts every card in its column.
func (o *overview) fillColumns(repos []repoState, since time.Time) {
	byStage := map[ticket.Stage]*column{}
	for _, row := range ticket.Stages {
		if row.State != "" {
			inUse := row.Stage == ticket.Merge || slices.ContainsFunc(repos, func(s repoState) bool { return s.repo.Config.On(row.Stage) })
			byStage[row.Stage] = &column{ID: string(row.Stage), Name: row.Title, showEmpty: inUse}
			o.Columns = append(o.Columns, byStage[row.Stage])
		}
	}
	done, unmerged := &column{ID: "done", Name: "Done", showEmpty: true}, &column{ID: "closed", Name: "Not merged"}
	var working, waiting []*card
	for _, s := range repos {
		runs, err := s.repo.Live.List()
		o.warnUnread("The list of running stages", err)
		o.warnUnread("The journal", s.journalErr)
		cards := s.cards()
		for i := range cards {
			switch c := cards[i].withRun(runs); {
			case c.Done && !c.NeedsYou:
				done.add(new(c), o.filter)
			case c.Run != nil:
				working = append(working, new(c))
			default:
				waiting = append(waiting, &cards[i])
			}
		}
		s.addClosed(done, unmerged, o.view, since)
		for _, closing := range s.closings {
			if closing.Merged && time.Since(closing.At) < 24*time.Hour {
				o.Shipped++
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
	done.sortLatestFirst()
	unmerged.sortLatestFirst()
	o.Columns = slices.DeleteFunc(append(o.Columns, done, unmerged), func(c *column) bool { return !c.showEmpty && c.total() == 0 })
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
