package ticket

import (
	"fmt"
	"net/url"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"bureau/pkg/exit"
)

// recordV1 is a record as version 1 of the format has it, which is only ever
// read. The tagged fields form its marker, an HTML comment on the first line.
type recordV1 struct {
	Stage   Stage     `mark:"stage"`
	Outcome Outcome   `mark:"outcome"`
	Cause   Cause     `mark:"cause"`
	Commit  string    `mark:"commit"`
	USD     float64   `mark:"usd"`
	To      State     `mark:"to"`
	Visit   string    `mark:"visit"`
	Repo    string    `mark:"repo"`
	PR      int       `mark:"pr"`
	Code    exit.Code `mark:"exit"`
	Heard   int64     `mark:"heard"` // the newest note that the agent saw, in Unix milliseconds
	Files   []string  `mark:"files"` // planned or changed
	Refs    []string  `mark:"refs"`  // the review comments or blockers that it deals with
	Copy    bool      `mark:"copy"`  // spec review asked for the copy stage
	Flight  string    `mark:"flight"`
	Route   RouteKind `mark:"route"`
	Step    string    `mark:"step"`
	Alerted bool      `mark:"alerted"`

	Branch string // a marker of its own, as in bash Bureau

	// Title and Remedy are bureau's words. The rest is someone else's, and is fenced.
	Title    string
	Summary  string
	Findings []Finding
	Evidence string
	Remedy   string

	// Set when it is read back.
	ID   string
	At   time.Time
	Body string
}

// Version 1 kept these facts in prose.
const (
	v1DelegatedBy, v1TakenUpIn = "Delegated by ", ", and taken up in "
	v1NoVerdict                = "gave no verdict: "
)

func (r recordV1) record() Record {
	record := Record{
		Stage: r.Stage, Step: r.Step, Outcome: r.Outcome, Cause: r.Cause, To: r.To, Fault: r.Code.Kind(),
		Repo: r.Repo, Branch: r.Branch, PR: r.PR, Commit: r.Commit,
		Visit: r.Visit, USD: r.USD, Heard: r.Heard, Alerted: r.Alerted,
		Title: r.Title, Summary: r.Summary, Findings: r.Findings, Evidence: r.Evidence, Remedy: r.Remedy,
		ID: r.ID, At: r.At, Body: r.Body,
	}
	switch {
	case r.Outcome == Admitted:
		admission := Admission{Flight: r.Flight, Route: r.Route}
		if rest, ok := strings.CutPrefix(r.Title, v1DelegatedBy); ok {
			admission.DelegatedBy, _, _ = strings.Cut(rest, v1TakenUpIn)
		}
		record.Detail = admission
	case r.Outcome == Asked:
		record.Cause, record.Detail = "", Request{Command(r.Cause)}
	case r.Cause == Remarks:
		record.Detail = ReviewComments{Refs: r.Refs}
	case r.Cause == DeadBlocker:
		record.Detail = DeadBlockers{r.Refs}
	case r.Outcome == Finished && strings.HasSuffix(r.Step, "#list"):
		var listing Listing
		for _, finding := range r.Findings {
			listing.Items = append(listing.Items, finding.Text)
		}
		record.Findings, record.Detail = nil, listing
	case r.Stage == Build && r.Outcome == Parked && r.Cause == Question && len(r.Findings) > 0:
		var tasks HumanTasks
		for _, finding := range r.Findings {
			tasks.IDs = append(tasks.IDs, TaskID(finding.Text))
		}
		record.Detail = tasks
	case r.Stage == CodeReview && strings.Contains(r.Summary, v1NoVerdict):
		record.Detail = Review{Incomplete: true}
	case len(r.Files) > 0 || r.Copy:
		record.Detail = Scope{Files: r.Files, NeedsCopy: r.Copy}
	}
	return record
}

const (
	v1Mark       = "<!-- bureau-record "
	v1Version    = "v1"
	v1RemedyLead = "**What to do:** "
)

// markAlertedV1 adds to the marker after its version, where Linear has no punctuation to escape.
func markAlertedV1(body string) string {
	const opening = "record " + v1Version
	return strings.Replace(body, opening, opening+" alerted=true", 1)
}

// unmark fills the tagged fields, and passes over keys that it does not know.
func (r *recordV1) unmark(pairs []string) bool {
	record := reflect.ValueOf(r).Elem()
	for _, pair := range pairs {
		key, raw, _ := strings.Cut(pair, "=")
		index, known := v1Fields[key]
		if !known || raw == "" {
			continue
		}
		value := record.Field(index)
		for word := range strings.SplitSeq(raw, ",") {
			word, err := url.QueryUnescape(word)
			switch {
			case err != nil:
			case value.Kind() == reflect.Slice:
				value.Set(reflect.Append(value, reflect.ValueOf(word)))
			case value.Kind() == reflect.String:
				value.SetString(word)
			default:
				_, err = fmt.Sscan(word, value.Addr().Interface())
			}
			if err != nil {
				return false
			}
		}
	}
	return r.Outcome != "" && r.USD >= 0
}

var v1Fields = func() map[string]int {
	index := map[string]int{}
	for field := range reflect.TypeFor[recordV1]().Fields() {
		if key := field.Tag.Get("mark"); key != "" {
			index[key] = field.Index[0]
		}
	}
	return index
}()

// parseV1 reads a comment whose first line, below any branch marker, is a
// record's marker. A quotation of one has something else there.
func parseV1(c Comment) (Record, bool) {
	branch, rest := cutBranchMarker(c.Body)
	words, prose, ok := cutMarker(strings.TrimLeft(rest, "\r\n"), v1Mark)
	if !ok {
		return Record{}, false
	}
	r := recordV1{ID: c.ID, At: c.At, Body: c.Body, Branch: branch}
	if words[0] != v1Version || !r.unmark(words[1:]) {
		return unreadableRecord(c), true
	}
	r.readProse(prose)
	return r.record(), true
}

var v1FindingLine = regexp.MustCompile(`^\[(\w+)\] (?:\((.+?)(?::(\d+))?\) )?(.*)`)

func (r *recordV1) readProse(prose string) {
	title, prose, _ := strings.Cut(strings.TrimSpace(prose), "\n")
	r.Title = strings.Trim(title, "*\r")
	for prose != "" {
		var line, block string
		line, prose, _ = strings.Cut(prose, "\n")
		if remedy, ok := strings.CutPrefix(line, v1RemedyLead); ok {
			r.Remedy = remedy
		}
		if !strings.HasPrefix(line, "```") {
			continue
		}
		info := strings.TrimLeft(line, "`")
		block, prose, _ = strings.Cut(prose, "\n"+strings.TrimSuffix(line, info))
		switch strings.TrimSpace(info) {
		case "log":
			r.Evidence = block
		case "findings":
			for line := range strings.SplitSeq(block, "\n") {
				if m := v1FindingLine.FindStringSubmatch(line); m != nil {
					number, _ := strconv.Atoi(m[3])
					r.Findings = append(r.Findings, Finding{m[1], m[2], number, m[4]})
				}
			}
		default:
			r.Summary = block
		}
	}
}
