package board

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"bureau/pkg/journal"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

const (
	maxColumn = 24 // cards; the search finds the rest
	statsTTL  = 15 * time.Second
)

// periods are the days that the charts can span. The first is the default.
var periods = []int{14, 30, 90}

// filter is the viewer's choice of tickets. An empty field lets every ticket through.
type filter struct{ Repo, Flight, Tag, Search string }

func (f filter) matches(c card) bool {
	onFlight := f.Flight == "" || strings.EqualFold(f.Flight, c.Flight)
	hasTag := f.Tag == "" || slices.ContainsFunc(c.Repo.Tags(c.entry.Snapshot), func(tag string) bool { return strings.EqualFold(tag, f.Tag) })
	found := f.Search == "" || strings.Contains(strings.ToLower(c.Ticket+" "+c.Title), strings.ToLower(f.Search))
	return onFlight && hasTag && found
}

// overview is the front page.
type overview struct {
	frame
	filter
	Days                 int
	Repos, Flights, Tags []string

	Working  int
	NeedsYou column
	Columns  []*column
	Charts   []chart
}

type column struct {
	Name      string
	Cards     []card
	Count     int
	showEmpty bool
}

func (c *column) add(one card) {
	c.Count++
	if len(c.Cards) < maxColumn {
		c.Cards = append(c.Cards, one)
	}
}

func (b *Board) overview(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	days, _ := strconv.Atoi(query.Get("days"))
	o := &overview{
		frame: b.frame("Board"), Days: periods[max(slices.Index(periods, days), 0)],
		filter: filter{query.Get("repo"), query.Get("flight"), query.Get("tag"), strings.TrimSpace(query.Get("q"))},
	}
	var chosen []repoState
	for _, s := range b.repositories() {
		o.addFilterChoices(s)
		if o.Repo == "" || strings.EqualFold(o.Repo, s.repo.Name) {
			chosen = append(chosen, s)
		}
	}
	since := repo.Midnight(time.Now()).AddDate(0, 0, 1-o.Days)
	stats, err := b.stats(chosen, since, journal.Filter{Flight: o.Flight, Tag: o.Tag})
	o.warnUnread("The journal", err)
	o.Charts = charts(stats, since, o.Days)
	o.fillColumns(chosen, stats)
	if o.NeedsYou.Count > 0 {
		o.Title = fmt.Sprintf("(%d) Board", o.NeedsYou.Count)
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
			byStage[row.Stage] = &column{Name: row.Title, showEmpty: inUse}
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
			case !o.matches(c):
			case c.Done && !c.NeedsYou:
				done = append(done, new(c))
			case c.Run != nil:
				working = append(working, new(c))
			default:
				waiting = append(waiting, &cards[i])
			}
		}
		for _, merged := range stats.Tickets {
			if former := s.findFormer(merged.Ticket); former != nil && o.matches(former.mergedCard(s.repo)) {
				done = append(done, new(former.mergedCard(s.repo)))
			}
		}
	}
	o.Working = len(working)
	for _, c := range slices.Concat(working, waiting) {
		if c.NeedsYou {
			o.NeedsYou.add(*c)
		} else {
			byStage[c.column()].add(*c)
		}
	}
	slices.SortFunc(done, func(a, b *card) int { return cmp.Or(b.Since.Compare(a.Since), cmp.Compare(a.Ticket, b.Ticket)) })
	last := &column{Name: "Done", showEmpty: true}
	for _, c := range done[:min(len(done), maxDone)] {
		last.add(*c)
	}
	o.Columns = slices.DeleteFunc(append(o.Columns, last), func(c *column) bool { return !c.showEmpty && c.Count == 0 })
}
