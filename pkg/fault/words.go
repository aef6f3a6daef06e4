package fault

// kindWords completes a sentence such as "its stage ended with".
var kindWords = map[Kind]string{
	None:           "no error",
	QueueEmpty:     "nothing to do",
	LinearDown:     "a failed request to Linear",
	WorktreeDirty:  "unsaved work in its worktree",
	NoBranch:       "a missing branch",
	NeedsHuman:     "a call for a person",
	BuildFailed:    "failing setup, tests or CI",
	NoPR:           "a missing pull request",
	AgentUnauth:    "a logged-out agent",
	RebaseNeeded:   "a conflict with the base",
	GitHubFailed:   "a failed request to GitHub",
	RebaseRejected: "a rejected push",
	UsageLimit:     "a usage limit or a spending cap",
	Waiting:        "a wait",
	BadConfig:      "a fault in the set-up",
	Hangup:         "a signal to stop",
	Interrupt:      "a signal to stop",
	Terminated:     "a signal to stop",
	Killed:         "a kill",
}

// Words names the kind for people, where its value is for logs and programs.
func (k Kind) Words() string {
	if words, ok := kindWords[k]; ok {
		return words
	}
	return "an error"
}
