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
	"bureau/pkg/text"
)

// recordV1 is a record as version 1 of the format has it. The tagged fields form its marker.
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
	v1Item                     = "item"
)

func (r recordV1) record() Record {
	record := Record{Stage: r.Stage, Step: r.Step, Outcome: r.Outcome, Cause: r.Cause, To: r.To, Repo: r.Repo, Branch: r.Branch, PR: r.PR, Commit: r.Commit, Visit: r.Visit, USD: r.USD, Heard: r.Heard, Alerted: r.Alerted, Title: r.Title, Summary: r.Summary, Findings: r.Findings, Evidence: r.Evidence, Remedy: r.Remedy, ID: r.ID, At: r.At, Body: r.Body, Fault: r.Code.Kind()}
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
		record.Detail = ReviewComments{r.Refs}
	case r.Cause == DeadBlocker:
		record.Detail = DeadBlockers{r.Refs}
	case r.Outcome == Finished && strings.HasSuffix(r.Step, "#list"):
		var listing Listing
		for _, finding := range r.Findings {
			listing.Items = append(listing.Items, finding.Text)
		}
		record.Findings, record.Detail = nil, listing
	case r.Stage == CodeReview && strings.Contains(r.Summary, v1NoVerdict):
		record.Detail = Review{Incomplete: true}
	case len(r.Files) > 0 || r.Copy:
		record.Detail = Scope{Files: r.Files, NeedsCopy: r.Copy}
	}
	return record
}

func flatten(r Record) recordV1 {
	flat := recordV1{Stage: r.Stage, Step: r.Step, Outcome: r.Outcome, Cause: r.Cause, To: r.To, Repo: r.Repo, Branch: r.Branch, PR: r.PR, Commit: r.Commit, Visit: r.Visit, USD: r.USD, Heard: r.Heard, Alerted: r.Alerted, Title: r.Title, Summary: r.Summary, Findings: r.Findings, Evidence: r.Evidence, Remedy: r.Remedy, ID: r.ID, At: r.At, Body: r.Body, Code: exit.For(r.Fault)}
	switch detail := r.Detail.(type) {
	case Admission:
		flat.Flight, flat.Route = detail.Flight, detail.Route
	case Request:
		flat.Cause = Cause(detail.Command)
	case ReviewComments:
		flat.Refs = detail.Refs
	case DeadBlockers:
		flat.Refs = detail.Keys
	case Listing:
		for i, item := range detail.Items {
			flat.Findings = append(flat.Findings, Finding{Severity: v1Item, File: strconv.Itoa(i + 1), Text: item})
		}
	case Scope:
		flat.Files, flat.Copy = detail.Files, detail.NeedsCopy
	}
	return flat
}

const (
	// RecordMark begins every record's marker, whatever its version.
	RecordMark = "<!-- bureau-record "
	version    = "v1"

	maxFiles, maxFileBytes = 40, 4000
	maxComment             = 32_000

	// What a record keeps of its summary and its evidence, in bytes.
	MaxSummary, MaxEvidence = 9000, 6000
)

// Render writes the comment, which stays below Linear's 32 KiB.
func (r Record) Render() string {
	return flatten(r).comment()
}

func (r recordV1) comment() string {
	r.Files = r.Files[:min(len(r.Files), maxFiles)]
	for len(url.QueryEscape(strings.Join(r.Files, ""))) > maxFileBytes {
		r.Files = r.Files[:len(r.Files)-1]
	}
	// Fences and replaced bytes can make text longer than its limit.
	for part := 1; ; part++ {
		if body := r.render(part); len(body) <= maxComment || part == 8 {
			return body
		}
	}
}

// listed shortens the longest findings before it leaves any out.
func listed(findings []Finding, limit int) string {
	for each := 1500; ; each = each * 3 / 4 {
		lines := make([]string, len(findings))
		for i, finding := range findings {
			lines[i] = text.Line(text.Redact(finding.String()), each)
		}
		if list := strings.Join(lines, "\n"); len(list) <= limit || each < 50 {
			return text.Head(list, limit)
		}
	}
}

// render gives each block this part of its limit.
func (r recordV1) render(part int) string {
	line := func(s string, limit int) string { return text.Unmarked(text.Line(text.Redact(s), limit)) }
	var b strings.Builder
	if r.Branch != "" {
		fmt.Fprintf(&b, "<!-- bureau-branch: %s -->\n", r.Branch)
	}
	fmt.Fprintf(&b, "%s%s%s -->\n**%s**\n", RecordMark, version, r.marker(), line(r.Title, 300))
	for _, block := range [][2]string{
		{"text", text.Head(text.Redact(r.Summary), MaxSummary/part)},
		{"findings", listed(r.Findings, MaxSummary/part)},
		{"log", text.Tail(text.Redact(r.Evidence), MaxEvidence/part)},
	} {
		if strings.TrimSpace(block[1]) != "" {
			fmt.Fprintf(&b, "\n%s\n", text.Fence(block[0], block[1]))
		}
	}
	if r.Remedy != "" {
		fmt.Fprintf(&b, "\n%s%s\n", remedyLead, line(r.Remedy, 1000))
	}
	if facts := r.record().Facts(); facts != "" {
		fmt.Fprintf(&b, "\n`%s`\n", facts)
	}
	return b.String()
}

const remedyLead = "**What to do:** "

// Facts repeats the marker for people, who may not see an HTML comment.
func (r Record) Facts() string {
	var facts []string
	add := func(has bool, format string, value any) {
		if has {
			facts = append(facts, fmt.Sprintf(format, value))
		}
	}
	add(r.Branch != "", "%s", r.Branch)
	add(r.Commit != "", "%.7s", r.Commit)
	add(r.PR != 0, "PR %d", r.PR)
	add(r.USD != 0, "$%.2f", r.USD)
	add(r.To != "", "next: %s", r.To.Name())
	return strings.Join(facts, " · ")
}

// MarkAlerted is the record's comment with the note that its alert was delivered.
func (r Record) MarkAlerted() string {
	const end = "record " + version // of the mark, where Linear has no punctuation to escape
	return strings.Replace(r.Body, end, end+" alerted=true", 1)
}

func (r recordV1) marker() string {
	escape := func(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "%2F", "/") }
	var b strings.Builder
	for field, value := range reflect.ValueOf(r).Fields() {
		key := field.Tag.Get("mark")
		if key == "" || value.IsZero() {
			continue
		}
		var words []string
		switch v := value.Interface().(type) {
		case []string:
			for _, item := range v {
				words = append(words, escape(item))
			}
		case float64:
			words = []string{strconv.FormatFloat(v, 'f', 4, 64)}
		default:
			words = []string{escape(fmt.Sprint(v))}
		}
		fmt.Fprintf(&b, " %s=%s", key, strings.Join(words, ","))
	}
	return b.String()
}

// unmark fills the tagged fields, and passes over keys that it does not know.
func (r *recordV1) unmark(pairs []string) bool {
	record := reflect.ValueOf(r).Elem()
	for _, pair := range pairs {
		key, raw, _ := strings.Cut(pair, "=")
		index, known := markFields[key]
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

var markFields = func() map[string]int {
	index := map[string]int{}
	for field := range reflect.TypeFor[recordV1]().Fields() {
		if key := field.Tag.Get("mark"); key != "" {
			index[key] = field.Index[0]
		}
	}
	return index
}()

// marked splits off the first line if it is a marker with this name. Linear's
// editor may have put backslashes before punctuation.
func marked(body, name string) (words []string, rest string, ok bool) {
	line, rest, _ := strings.Cut(body, "\n")
	line, opens := strings.CutPrefix(strings.ReplaceAll(line, `\`, ""), name)
	line, closes := strings.CutSuffix(strings.TrimSpace(line), "-->")
	if words = strings.Fields(line); !opens || !closes || len(words) == 0 {
		return nil, body, false
	}
	return words, rest, true
}

// ParseRecord reads a comment. Only its first lines can be markers, so quoted
// text never is one. It does not check the author: see Rules.Trusts.
func ParseRecord(c Comment) (Record, bool) {
	r := recordV1{ID: c.ID, At: c.At, Body: c.Body}
	words, rest, ok := marked(c.Body, "<!-- bureau-branch: ")
	if ok && len(words) == 1 {
		r.Branch = words[0]
	}
	words, prose, ok := marked(strings.TrimLeft(rest, "\r\n"), RecordMark)
	if !ok {
		return fromBash(r.record(), rest)
	}
	if words[0] != version || !r.unmark(words[1:]) {
		return Record{ID: c.ID, At: c.At, Outcome: unreadable}, true
	}
	r.readProse(prose)
	return r.record(), true
}

// unreadable stands for a record of a later version, which must not be guessed at.
const unreadable Outcome = "unreadable"

var findingLine = regexp.MustCompile(`^\[(\w+)\] (?:\((.+?)(?::(\d+))?\) )?(.*)`)

func (r *recordV1) readProse(prose string) {
	title, prose, _ := strings.Cut(strings.TrimSpace(prose), "\n")
	r.Title = strings.Trim(title, "*\r")
	for prose != "" {
		var line, block string
		line, prose, _ = strings.Cut(prose, "\n")
		if remedy, ok := strings.CutPrefix(line, remedyLead); ok {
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
				if m := findingLine.FindStringSubmatch(line); m != nil {
					number, _ := strconv.Atoi(m[3])
					r.Findings = append(r.Findings, Finding{m[1], m[2], number, m[4]})
				}
			}
		default:
			r.Summary = block
		}
	}
}
