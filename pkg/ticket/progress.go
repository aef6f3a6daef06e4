package ticket

// Progress is a number that rises whenever the ticket gets somewhere. It rises
// for a person's word, for a record that counts towards a cap, and for the first
// record of its kind in a round. So whatever can repeat without end leaves it
// where it is, and the watchdog needs no list of loops.
func (h *History) Progress() int {
	type kind struct {
		stage   Stage
		step    string
		outcome Outcome
		cause   Cause
	}
	progress, seen := len(h.Feedback), map[kind]bool{}
	capped := Is(Crashed, Refused, Partial, Rework, Parked)
	for _, r := range h.Records {
		if r.Outcome == Reopened {
			clear(seen)
		}
		k := kind{r.Stage, r.Step, r.Outcome, r.Cause}
		// One that cannot be read may be a later version's progress.
		answersPerson := len(r.As[Screening]().Refs) > 0 // whose words are on the pull request
		if answersPerson || !seen[k] || capped(r) || isSteering(r) || r.Outcome == Listed || r.Outcome == unreadable {
			progress++
		}
		seen[k] = true
	}
	return progress
}
