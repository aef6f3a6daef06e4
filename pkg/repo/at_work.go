package repo

import (
	"os"
	"path/filepath"

	"bureau/pkg/journal"
)

// AgentsAtWork counts the stages with an agent that run on this machine, in any repository.
func (r *Repo) AgentsAtWork() (count int) {
	parent := filepath.Dir(r.Dir)
	folders, _ := os.ReadDir(parent)
	for _, folder := range folders {
		runs, _ := journal.Live(filepath.Join(parent, folder.Name())).List()
		for _, run := range runs {
			if run.Stage.Info().Agent {
				count++
			}
		}
	}
	return count
}
