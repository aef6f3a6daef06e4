package ticket

import "strings"

// bashComments tells bash Bureau's comments by how they begin. Its approvals
// name no commit, so they are read as nothing more than "not a person's words".
var bashComments = []struct {
	start  string
	record Record
}{
	{"<!-- bureau-research:", Record{Stage: Research, Outcome: Finished}},
	{"**Spec Artifacts —", Record{Stage: Spec, Outcome: Finished}},
	{"❌ Spec review: **FAIL**", Record{Stage: ReviewSpec, Outcome: Rework, To: Triage}},
	{"🛠️ Implementation complete.", Record{Stage: Build, Outcome: Finished}},
	{"🚧 Implementation", Record{Stage: Build, Outcome: Parked, Alerted: true}},
	{"🔄 QA: tests failing", Record{Stage: QA, Outcome: Rework, To: InBuild}},
	{"🚫 QA flagged", Record{Stage: QA, Outcome: Parked, Alerted: true}},
	{"🔄 Code Review: **Changes Requested**", Record{Stage: CodeReview, Outcome: Rework, To: InBuild}},
	{"🚫 Code review **BLOCKED**", Record{Stage: CodeReview, Outcome: Parked, Alerted: true}},
	{"🚫 UX flagged", Record{Stage: UX, Outcome: Parked, Alerted: true}},
	{"✅ Spec review **PASSED**", Record{}},
	{"✅ QA **PASSED**", Record{}},
	{"✅ Code review **APPROVED**", Record{}},
	{"✅ Merge gates passed.", Record{}},
	{"🎨 Design phase complete.", Record{}},
	{"↩️ UX produced design artifacts", Record{}},
	{"✅ PR #", Record{}},
	{"❌ Rebase", Record{}},
	{"✍️ Copy pass complete", Record{}},
	{"⚠️ Crosscheck warning", Record{}},
	{"🔄 Rebased", Record{}},
	{"🛑 Rebase", Record{}},
	{"🛑 Shepherd halt", Record{}},
	{"🐑 Shepherd halt", Record{}},
}

const bashTitle = "From bash Bureau"

// fromBash reads a comment by bash Bureau, or a branch marker on its own.
func fromBash(read Record, body string) (Record, bool) {
	for _, known := range bashComments {
		if strings.HasPrefix(body, known.start) {
			r := known.record
			r.ID, r.At, r.Branch, r.Summary, r.Title = read.ID, read.At, read.Branch, body, bashTitle
			return r, true
		}
	}
	return read, read.Branch != ""
}
