package board

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"bureau/pkg/text"
)

const maxSearch = 200 // characters

// periods are the days that the charts can span. The first is the default.
var periods = []int{14, 30, 90}

// filter is the viewer's choice of tickets. An empty field lets every ticket through.
type filter struct{ Repo, Flight, Tag, Search string }

// view is all that the front page's address says.
type view struct {
	filter
	Days   int
	Column string // the id of the one column to show, a page at a time
	Page   int    // counted from 0
}

func readView(query url.Values) view {
	days, _ := strconv.Atoi(query.Get("days"))
	page, _ := strconv.Atoi(query.Get("page"))
	line := func(name string) string { return text.Line(query.Get(name), maxSearch) }
	return view{
		filter: filter{line("repo"), line("flight"), line("tag"), line("q")},
		Days:   periods[max(slices.Index(periods, days), 0)], Column: query.Get("column"), Page: max(page, 1) - 1,
	}
}

// link undoes readView.
func (v view) link() string {
	query := url.Values{}
	for name, value := range map[string]string{
		"repo": v.Repo, "flight": v.Flight, "tag": v.Tag, "q": v.Search, "column": v.Column,
		"days": choose(v.Days == periods[0], "", strconv.Itoa(v.Days)), "page": choose(v.Page == 0, "", strconv.Itoa(v.Page+1)),
	} {
		if value != "" {
			query.Set(name, value)
		}
	}
	return strings.TrimSuffix("/?"+query.Encode(), "?")
}

func (v view) unfiltered() view { return view{Days: v.Days, Column: v.Column} }

// at is the view of one page of one column, or of the whole board if column is empty.
func (v view) at(column string, page int) view {
	v.Column, v.Page = column, page
	return v
}

func (f filter) applies() bool { return f != filter{} }

func (f filter) takesRepo(name string) bool { return f.Repo == "" || strings.EqualFold(f.Repo, name) }

func (f filter) matches(c card) bool {
	var tags []string
	if f.Tag != "" { // only then are they worth working out
		tags = c.tags()
	}
	return f.takesRepo(c.Repo.Name) && f.takes(c.Ticket, c.Title, c.Flight, tags)
}

func (f filter) takes(key, title, flight string, tags []string) bool {
	onFlight := f.Flight == "" || strings.EqualFold(f.Flight, flight)
	hasTag := f.Tag == "" || containsFold(tags, f.Tag)
	return onFlight && hasTag && (f.Search == "" || hasEveryWord(key+" "+title, f.Search))
}

func containsFold(list []string, s string) bool {
	return slices.ContainsFunc(list, func(item string) bool { return strings.EqualFold(item, s) })
}

// hasEveryWord reports whether each word of a search stands in s, in any order, and perhaps inside a longer word.
func hasEveryWord(s, search string) bool {
	s = folded(s)
	for word := range strings.FieldsSeq(folded(search)) {
		if bare := strings.TrimFunc(word, unicode.IsPunct); bare != "" {
			word = bare
		}
		if !strings.Contains(s, word) {
			return false
		}
	}
	return true
}

// folded is s without case, accents or characters that cannot be seen.
func folded(s string) string {
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII && unicode.In(r, unicode.Mn, unicode.Cf) {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r)) // some letters have two lower cases
	}, norm.NFKD.String(s))
}
