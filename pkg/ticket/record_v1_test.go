package ticket

import (
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"

	"bureau/pkg/fault"
)

// storedV1 is a comment as version 1 wrote it. Every later version must read it.
const storedV1 = "<!-- bureau-branch: feat/7-a -->\n" +
	"<!-- bureau-record v1 stage=code-review outcome=rework cause=ci commit=abc1234def usd=0.1250 to=build visit=v-1 repo=acme/shop pr=4 exit=14 heard=17 files=a+b.go,c%2Cd/e.go copy=true step=s alerted=true -->\n" +
	"**Changes requested**\n\n```text\nTwo\nlines\n```\n\n```findings\n[major] (a b.go:3) Off by one\n[minor] Naming\n```\n\n" +
	"````log\n```\nFAIL\n````\n\n**What to do:** Nothing.\n\n`feat/7-a · abc1234 · PR 4 · $0.12 · next: Build`\n"

func TestEveryFieldOfVersion1IsRead(t *testing.T) {
	want := Record{
		Stage: CodeReview, Outcome: Rework, Cause: RedCI, Commit: "abc1234def", USD: 0.125, To: InBuild, Visit: "v-1",
		Repo: "acme/shop", PR: 4, Fault: fault.BuildFailed, Heard: 17, Detail: Scope{Files: []string{"a b.go", "c,d/e.go"}, NeedsCopy: true},
		Step: "s", Alerted: true, Branch: "feat/7-a", Body: storedV1,
		Title: "Changes requested", Summary: "Two\nlines", Evidence: "```\nFAIL", Remedy: "Nothing.",
		Findings: []Finding{{"major", "a b.go", 3, "Off by one"}, {"minor", "", 0, "Naming"}},
	}
	if got, _ := ParseRecord(Comment{Body: storedV1}); !reflect.DeepEqual(got, want) {
		t.Errorf("read %+v", got)
	}
}

func TestVersion1Markers(t *testing.T) {
	for body, want := range map[string]Outcome{
		"<!-- bureau-record v1 outcome=done to=spec\\_review future=1 -->\r\n**x**": Finished,
		"<!-- bureau-record v2 outcome=done -->":                                    unreadable,
		"<!-- bureau-record v1 outcome=done usd=NaN -->":                            unreadable,
		"see\n<!-- bureau-record v1 outcome=done -->":                               "",
		"> <!-- bureau-record v1 outcome=done -->":                                  "",
		"🔄 Code Review: **Changes Requested** (cycle 0/3)":                          Rework,
	} {
		if got, _ := ParseRecord(Comment{Body: body}); got.Outcome != want {
			t.Errorf("%q: outcome %q, want %q", body, got.Outcome, want)
		}
	}
}

func TestAnEscapedParkCanBeMarked(t *testing.T) {
	park, _ := ParseRecord(Comment{Body: `\<\!-- bureau\-record v1 outcome=parked --\>`})
	if after, _ := ParseRecord(Comment{Body: park.MarkAlerted()}); !after.Alerted {
		t.Errorf("not marked: %s", after.Body)
	}
}

// sample is a ticket as a released bureau left it, with what that release read there. See testdata/v1/README.md.
type sample struct {
	Ticket   *Ticket
	Released struct {
		Do      Action
		Stage   Stage
		Hold    Hold
		To      State
		Branch  string
		PR      int
		Records []recordV1
	}
}

func samples(t *testing.T) map[string]sample {
	data, err := os.ReadFile("testdata/v1/tickets.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	byTitle := map[string]sample{}
	for line := range strings.Lines(string(data)) {
		var s sample
		if err := json.Unmarshal([]byte(line), &s); err != nil {
			t.Fatal(err)
		}
		byTitle[s.Ticket.Title] = s
	}
	return byTitle
}

func (s sample) read() *Snapshot {
	return Read(s.Ticket, &Rules{
		Inbox: Inbox{Repo: "example/shop", Team: "EXP"}, Self: Person{ID: "00000000-0000-4000-8000-000000000002", App: true},
		Approvers: []string{"operator@example.com"}, MergeState: true, Alerts: true, Deploys: true,
		MaxReviews: 1, MaxFixes: 1, MaxPasses: 3, MaxUSD: 25,
	})
}

func TestReleasedTicketsStandWhereTheyDid(t *testing.T) {
	for title, sample := range samples(t) {
		s, want := sample.read(), sample.Released
		step := Next(s, s.Since)
		if step.Do != want.Do || step.Stage != want.Stage || step.Hold != want.Hold || step.Record.To != want.To {
			t.Errorf("%s: next is %+v, want %s %s", title, step, want.Do, want.Stage)
		}
		if s.Branch != want.Branch || s.PR != want.PR || len(s.Records) != len(want.Records) {
			t.Fatalf("%s: branch %q, PR %d and %d records", title, s.Branch, s.PR, len(s.Records))
		}
		for i, got := range s.Records {
			was := want.Records[i]
			was.ID, was.At, was.Body = got.ID, got.At, got.Body
			if !reflect.DeepEqual(got, was.record()) {
				t.Errorf("%s: read %+v, want %+v", title, got, was)
			}
			// A claim of version 1 holds such a record, which is then posted as version 2.
			again, _ := ParseRecord(Comment{Body: got.Render()})
			if !reflect.DeepEqual(again.decisive(), got.decisive()) || !reflect.DeepEqual(again.Findings, got.Findings) || again.Summary != strings.TrimSpace(got.Summary) {
				t.Errorf("%s: as version 2 it is %+v, want %+v", title, again, got)
			}
		}
	}
}

func TestReleasedRecordsHaveTheirDetails(t *testing.T) {
	all := samples(t)
	read := func(title string) *Snapshot { return all[title].read() }
	flight := read("flight at its gate")
	for _, c := range [][2]any{
		{flight.Admission().Detail, Admission{"survey", StepRoute, "Member"}},
		{flight.LastOfStep("look#list").Detail, Listing{[]string{"(old) cart", "search, and *more*"}}},
		{flight.LastOfStep("plan@approve").Cause, Approval},
		{read("delegated").DelegatedBy(), "Member"},
		{read("stopped").Stopped(), true},
		{read("follow-up").FollowUps()[0].Summary, "Make it blue"},
		{read("parked by a cancelled blocker").LastPark().Detail, DeadBlockers{[]string{"EXP-10"}}},
		{read("parked with a question").LastPark().Summary, "Which **currency**?\n\n- EUR\n- USD"},
		{read("parked over budget").Records.USD(), 30.0},
		{read("parked after reviews").LastPark().Findings, []Finding{{"major", "a b.go", 3, "Off by one"}, {"minor", "", 0, "Naming"}}},
		{read("parked with red tests").LastPark().Fault, fault.NeedsHuman},
		{strings.Contains(read("parked with red CI").LastPark().Evidence, "assertion failed"), true},
		{read("awaiting a merge").MergeHold().Exists(), true},
		{read("in qa").Files(), []string{"EXP-25.txt"}},
		{read("in design").Latest().As[Scope]().NeedsCopy, true},
		{len(read("sent back by review comments").Latest().As[ReviewComments]().Refs), 1},
		{read("sent back by half a panel").Latest().Detail, Review{Incomplete: true}},
		{read("reopened").RoundNumber(), 2},
		{read("deployed").LastDeploy().Outcome, Finished},
	} {
		if !reflect.DeepEqual(c[0], c[1]) {
			t.Errorf("got %#v, want %#v", c[0], c[1])
		}
	}
}

func TestAReleasedParkCanBeMarked(t *testing.T) {
	park := samples(t)["parked with no alert yet"].read().LastPark()
	got, _ := ParseRecord(Comment{ID: park.ID, At: park.At, Body: park.MarkAlerted()})
	want := park
	want.Alerted, want.Body = true, got.Body
	if park.Alerted || !reflect.DeepEqual(got, want) {
		t.Errorf("before %+v, after %+v", park, got)
	}
}
