package doctor

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"bureau/pkg/flight"
	"bureau/pkg/repo"
)

// triggers tries what the flights' triggers read on GitHub.
func (c *checker) triggers(gh *gitHubRepo) Result {
	set, _ := flight.Load(c.cfg.Root, "") // the flights check names bad files
	isHere := repo.Registered{Name: gh.name, Root: c.cfg.Root}.Called
	var active, elsewhere []string
	for _, f := range set.Flights {
		switch names := strings.Join(f.TriggerNames(), "; "); {
		case names == "":
		case !f.FilesTicketsIn(isHere):
			elsewhere = append(elsewhere, f.Name)
		default:
			if err := c.tryTriggers(gh, f, isHere); err != nil {
				return fail("the flight "+f.Name+": "+err.Error(), "give bureau that access on GitHub, or remove the trigger")
			}
			active = append(active, f.Name+" ("+names+")")
		}
	}
	if len(elsewhere) > 0 {
		return warn("these flights file no tickets in "+gh.name+": "+list(elsewhere), "correct their workspace or repos, unless they are meant for another repository")
	}
	return ok("%s", cmp.Or(list(active), "no flight files tickets"))
}

func (c *checker) tryTriggers(gh *gitHubRepo, f *flight.Flight, isHere func(string) bool) (err error) {
	for _, t := range slices.DeleteFunc(slices.Clone(f.GitHub), func(t flight.GitHubTrigger) bool { return !t.AppliesIn(isHere) }) {
		if t.Event == flight.Push {
			_, _, err = gh.client.Pushes(c.ctx, "", time.Now())
		} else {
			_, _, err = gh.client.UpdatedIssues(c.ctx, "", time.Now())
		}
		if err == nil && t.Event == flight.IssueOpened {
			err = gh.client.CheckIssueAccess(c.ctx, len(f.AnsweringSteps()) > 0)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
