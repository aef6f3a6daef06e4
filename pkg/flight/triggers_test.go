package flight

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"bureau/pkg/ticket"
)

func TestTriggers(t *testing.T) {
	f := parse(t, `---
max_per_day: 3
on:
  cron: ["0 3,15 * * 1", "@daily"]
  Issue_Opened: {labels: [bug, Accepted], repos: [acme/shop]}
  pr_opened:
  pr_labeled: {labels: needs-docs}
  push: {branches: [main, "release/*"]}
---`)
	equal(t, fmt.Sprint(f.GitHub), "[issue_opened accepted + bug pr_opened pr_labeled needs-docs push main, release/*]")
	elsewhere := func(name string) bool { return name == "acme/blog" }
	equal(t, []any{f.MaxPerDay, len(f.Cron), f.FilesTicketsIn(elsewhere)}, []any{3, 2, true})
	for _, front := range []string{"on: {push: {repos: acme/shop}}", "workspace: shop\non: {cron: '@daily'}", "on: {linear_delegation: {}}"} {
		equal(t, parse(t, "---\n"+front+"\n---").FilesTicketsIn(elsewhere), false)
	}
	equal(t, []bool{f.GitHub[0].AppliesIn(elsewhere), f.GitHub[1].AppliesIn(elsewhere)}, []bool{false, true})
	for branch, want := range map[string]bool{"main": true, "release/1": true, "release/1/x": false, "trunk": false} {
		equal(t, f.GitHub[3].WatchesBranch(branch, "trunk"), want)
		equal(t, GitHubTrigger{}.WatchesBranch(branch, "trunk"), branch == "trunk")
	}
	// It takes no delegated ticket, so it competes with no flight that does.
	everyTicket := parse(t, "---\non: {linear_delegation: {}}\n---")
	equal(t, []bool{f.Trigger.Matches(&ticket.Ticket{}), f.overlaps(f), f.overlaps(everyTicket)}, []bool{false, false, false})
}

func TestBadTriggers(t *testing.T) {
	for front, want := range map[string]string{
		`on: {cron: x}`:                           "expected exactly 5 fields",
		`on: {cron: }`:                            "no fixed times",
		`on: {cron: []}`:                          "expected one plain value",
		`on: {cron: "61 * * * *"}`:                "above maximum",
		`on: {cron: "@every 1h"}`:                 "no fixed times",
		`on: {cron: "0 0 30 2 *"}`:                "never comes",
		`on: {cron: "CRON_TZ=UTC"}`:               "a zone but no times",
		`on: {cron: "CRON_TZ=Mars 0 3 * * *"}`:    "bad location Mars",
		`on: {pr_labelled: {}}`:                   `did you mean "pr_labeled"`,
		`on: {push: {labels: [a]}}`:               `unknown key "labels"`,
		`on: {push: {branches: ["a["]}}`:          "is not a branch",
		`on: {push: {branches: ["!main"]}}`:       "is not a branch",
		`on: {pr_opened: {repos: ["https://x"]}}`: "write owner/name",
		`on: {issue_opened: {labels: [""]}}`:      "is not a label",
		`max_per_day: 0`:                          "1 or more",
	} {
		_, err := Parse("f.md", []byte("---\n"+front+"\n---"), Builtin())
		if err == nil || !strings.HasPrefix(err.Error(), "f.md:2: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", front, err, want)
		}
	}
}

func TestDueTimes(t *testing.T) {
	for _, c := range []struct{ spec, zone, now, last, next string }{
		{"0 3 * * *", "Asia/Tokyo", "2027-01-07 18:00", "2027-01-08 03:00", "2027-01-08 18:00"},
		{"0 3 * * *", "America/Los_Angeles", "2027-01-08 12:00", "2027-01-08 03:00", "2027-01-09 11:00"},
		{"CRON_TZ=Asia/Tokyo 0 3 * * *", "America/Los_Angeles", "2027-01-07 18:00", "2027-01-08 03:00", "2027-01-08 18:00"},
		{"0 3 * * 1", "UTC", "2027-01-05 02:59", "2027-01-04 03:00", "2027-01-11 03:00"},
		{"0 3 * * 7", "UTC", "2027-01-03 03:00", "2027-01-03 03:00", "2027-01-10 03:00"},
		{"0 3 * * 1", "UTC", "2027-01-05 03:01", "", "2027-01-11 03:00"},
		// Berlin skips 02:30 on 28 March, and has it twice on 31 October.
		{"30 2 * * *", "Europe/Berlin", "2027-03-28 00:30", "2027-03-27 02:30", "2027-03-28 01:30"},
		{"30 2 * * *", "Europe/Berlin", "2027-03-28 01:30", "2027-03-28 02:30", "2027-03-29 00:30"},
		{"30 2 * * *", "Europe/Berlin", "2027-10-31 00:31", "2027-10-31 02:30", "2027-11-01 01:30"},
		{"30 2 * * *", "Europe/Berlin", "2027-10-31 01:31", "2027-10-31 02:30", "2027-11-01 01:30"},
	} {
		zone, err := time.LoadLocation(c.zone)
		if err != nil {
			t.Skip(err)
		}
		utc, _ := time.Parse(dueLayout, c.now)
		f, now := parse(t, "---\non: {cron: \""+c.spec+"\"}\n---"), utc.In(zone)
		equal(t, []string{c.now, f.LastDue(now), f.NextDue(now).UTC().Format(dueLayout)}, []string{c.now, c.last, c.next})
	}
}
