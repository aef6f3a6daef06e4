package ticket

import (
	"strings"
	"testing"
)

func TestWaysToSayNotYet(t *testing.T) {
	for _, c := range []struct {
		says    func(string) bool
		yes, no string
	}{
		{
			func(name string) bool { return Label(name).SaysNotYet() },
			"do-not-merge|DO NOT MERGE|DoNotMerge|do_not_merge|don't merge|Don’t Merge ⛔|do-not-merge/hold|do-not-merge/work-in-progress|dnm|no-merge|" +
				"not-ready|not ready to merge|hold|on hold|On-Hold|status: on hold|status/blocked|S-blocked|S-waiting-on-author|blocked: upstream|blocked-by-legal|" +
				"WIP|🚧 wip|:construction: WIP|:no_entry: blocked|work in progress|in-progress|draft|needs-human|needs work|changes requested|merge-freeze|" +
				"PR: do not merge|pr:wip:x|no-automerge|awaiting-signoff|paused|🚧|do not land|status:hold|hold-merge|needs-rebase-before:do not merge",
			"bug|enhancement|unblocked|swipe|blocked-by-design|threshold|household|area/draft|drafts|automerge|ready to merge|merge-when-green|" +
				"needs-review|waiting for review|not blocked|lane-2|no-ci-fix|no-changelog|needs-ux|release-blocker|placeholder|🎉",
		},
		{
			TitleSaysNotYet,
			"WIP: Add it|[WIP] EXP-1: Add it|wip EXP-1: Add it|EXP-1: [wip] Add it|(WIP) Add it|EXP-1: Add it - WIP|Draft: EXP-1: Add it|[Draft] Add it|" +
				"EXP-1: Draft: Add it|DO NOT MERGE EXP-1: Add it|Do not merge: Add it|EXP-1: Add it (do not merge)|[DNM] Add it|[hold] Add it|HOLD - Add it|" +
				"On hold: Add it|🚧 Add it|Add it [blocked]|Don't merge yet - Add it|Work in progress: Add it|Add it (draft)|Add it, do not merge until Friday",
			"EXP-1: Add it|EXP-1: Save a draft of the email|EXP-1: Do not merge duplicate contacts|EXP-1: Wipe the cache|fix(draft): keep the cursor|" +
				"EXP-1: Hold the button to record|EXP-1: Show status: blocked|EXP-1: Limit WIP columns|Blocked users see no posts|EXP-1: Waits|EXP-1: Hold|" +
				"EXP-1: Stuck|EXP-1: [api] Add it|EXP-1: Draft orders lose their tax",
		},
		{
			LineSaysNotYet,
			"DO NOT MERGE|**Do not merge** until Friday|## WIP|⚠️ Don't merge yet!|DNM: needs the migration",
			"Do not merge duplicate rows|It does not merge them|Draft",
		},
	} {
		for want, examples := range map[bool]string{true: c.yes, false: c.no} {
			for example := range strings.SplitSeq(examples, "|") {
				if c.says(example) != want {
					t.Errorf("%q: want %v", example, want)
				}
			}
		}
	}
}
