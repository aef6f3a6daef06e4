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

var headings = map[ticket.Stage]string{
	ticket.Spec: "Spec", ticket.ReviewSpec: "Spec review", ticket.UX: "Design", ticket.Copy: "Copy",
	ticket.Build: "Build", ticket.QA: "QA", ticket.CodeReview: "Code review", ticket.Merge: "Merge",
}

type overview struct {
	frame
	filter
	Days                 int
	Periods              []int
	Repos, Flights, Tags []string

	Working  int
	NeedsYou column
	Columns  []*column
	Charts   []chart
}

type column struct {
	Name  string
	Cards []card
	Count int
	on    bool // it shows even when empty
}

func (c *column) add(one card) {
	if c.Count++; len(c.Cards) < maxColumn {
		c.Cards = append(c.Cards, one)
	}
}

// More counts the cards that are left out.
func (c column) More() int { return c.Count - len(c.Cards) }

func (b *Board) overview(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	days, _ := strconv.Atoi(query.Get("days"))
	o := &overview{
		frame: b.frame("Board"), Days: periods[max(slices.Index(periods, days), 0)], Periods: periods,
		filter: filter{query.Get("repo"), query.Get("flight"), query.Get("tag"), strings.TrimSpace(query.Get("q"))},
	}
	var chosen []shelf
	for _, s := range b.repositories() {
		if o.offer(s); o.Repo == "" || strings.EqualFold(o.Repo, s.Repo.Name) {
			chosen = append(chosen, s)
		}
	}
	since := repo.Midnight(time.Now()).AddDate(0, 0, 1-o.Days)
	stats, err := b.stats(chosen, since, journal.Filter{Flight: o.Flight, Tag: o.Tag})
	o.note("The journal", err)
	o.Charts = charts(stats, since, o.Days)
	o.deal(chosen, stats)
	if o.NeedsYou.Count > 0 {
		o.Title = fmt.Sprintf("(%d) Board", o.NeedsYou.Count)
	}
	render(w, http.StatusOK, "overview", o)
	return nil
}

// offer adds a repository's names to the filters.
func (o *overview) offer(s shelf) {
	o.Repos = append(o.Repos, s.Repo.Name)
	for _, c := range s.cards() {
		o.Tags = append(o.Tags, s.Repo.Tags(c.entry.Snapshot)...)
	}
	if flights, _ := s.Repo.Flights(); flights != nil {
		for _, f := range flights.Flights {
			o.Flights, o.Tags = append(o.Flights, f.Name), append(o.Tags, f.Tags...)
		}
	}
	slices.Sort(o.Flights)
	slices.Sort(o.Tags)
	o.Flights, o.Tags = slices.Compact(o.Flights), slices.Compact(o.Tags)
}

// stats reads the journals again when a ticket has left, and otherwise now and then.
func (b *Board) stats(shelves []shelf, since time.Time, f journal.Filter) (journal.Stats, error) {
	key := fmt.Sprintf("stats %d %q", since.Unix(), f)
	var journals []*journal.Journal
	for _, s := range shelves {
		journals, key = append(journals, s.Repo.Journal), key+s.Repo.Config.Root
		if len(s.left) > 0 {
			key += s.left[0].at.String()
		}
	}
	return shared(b, key, statsTTL, func(context.Context) (journal.Stats, error) {
		stats, err := journal.Sum(journals, since, time.Time{}, f)
		// Only the departed are looked up, and a busy quarter has thousands of others.
		stats.Tickets = slices.Clone(slices.DeleteFunc(stats.Tickets, func(t journal.TicketStats) bool {
			return !t.Merged || !slices.ContainsFunc(shelves, func(s shelf) bool { return s.departure(t.Ticket) != nil })
		}))
		return stats, err
	})
}

func (s shelf) departure(key string) *departure {
	if i := slices.IndexFunc(s.left, func(d departure) bool { return strings.EqualFold(d.Key, key) }); i >= 0 {
		return &s.left[i]
	}
	return nil
}

// deal puts every card in its column.
func (o *overview) deal(shelves []shelf, stats journal.Stats) {
	byStage := map[ticket.Stage]*column{}
	for _, row := range ticket.Stages {
		if row.State != "" {
			on := row.Stage == ticket.Merge || slices.ContainsFunc(shelves, func(s shelf) bool { return s.Repo.Config.On(row.Stage) })
			byStage[row.Stage] = &column{Name: headings[row.Stage], on: on}
			o.Columns = append(o.Columns, byStage[row.Stage])
		}
	}
	var working, waiting, done []*card
	for _, s := range shelves {
		runs, err := s.Repo.Live.List()
		o.note("The list of running stages", err)
		if err := s.Repo.Paused(ticket.Build); err != nil {
			o.Troubles = append(o.Troubles, s.Repo.Name+": "+words(err.Error()))
		}
		cards := s.cards()
		for i := range cards {
			switch c := cards[i].among(runs); {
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
			if d := s.departure(merged.Ticket); d != nil && o.matches(d.card(s.Repo)) {
				done = append(done, new(d.card(s.Repo)))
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
	last := &column{Name: "Done", on: true}
	for _, c := range done[:min(len(done), maxDone)] {
		last.add(*c)
	}
	o.Columns = slices.DeleteFunc(append(o.Columns, last), func(c *column) bool { return !c.on && c.Count == 0 })
}
