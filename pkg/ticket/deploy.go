package ticket

import "fmt"

// LiveCheck is the cause in a deploy's records from when its command has
// succeeded until repo.verify_cmd has too.
const LiveCheck Cause = "live-check"

// WentLive reports whether the record is of a deploy whose command succeeded, whatever became of its check.
func (r Record) WentLive() bool {
	return r.Stage == Deploy && (r.Outcome == Finished || r.Cause == LiveCheck)
}

// FailedLiveCheck is the record of a deploy that ran, and whose check ended in this way.
func FailedLiveCheck(commit, how string) Record {
	return Record{
		Stage: Deploy, Outcome: Crashed, Cause: LiveCheck, Commit: commit,
		Title:  fmt.Sprintf("The deploy of %.7s ran, but the check of what is live %s", commit, how),
		Remedy: "Look at what is live: nothing was rolled back. Reply `deploy` to deploy and check again.",
	}
}
