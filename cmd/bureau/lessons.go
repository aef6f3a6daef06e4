package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"bureau/pkg/lessons"
	"bureau/pkg/repo"
)

func init() { commands = append(commands, lessonsCommand) }

func lessonsCommand() *cobra.Command {
	return reports(writes(&cobra.Command{
		Use:     "lessons",
		GroupID: groupLook,
		Short:   "Draft LESSONS.md from findings and parks that repeat",
		Long: `Append to LESSONS.md what happened on at least three tickets in the last 30 days,
from the records in Linear. It runs no agent and commits nothing. Your edits stay,
and a lesson that you delete does not come back while its bureau-lessons comment remains.
Once the file is on the base branch, spec and review read it.`,
		Example: "  bureau lessons --dry-run\n  bureau lessons",
		Args:    cobra.NoArgs,
		RunE: withRepo(func(cmd *cobra.Command, r *repo.Repo, _ []string) error {
			path := filepath.Join(r.Config.Root, lessons.File)
			existing, err := os.ReadFile(path)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			recent, err := r.Recent(cmd.Context(), time.Now().Add(-lessons.Window))
			if err != nil {
				return err
			}
			found := lessons.Find(recent, string(existing))
			draft := lessons.Draft(found, string(existing))
			switch {
			case draft == "":
				cmd.PrintErrln("Nothing new has happened on three or more tickets in the last 30 days.")
			case r.Config.DryRun:
				cmd.PrintErrf("This would be appended to %s:\n", path)
			default:
				file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
				if err != nil {
					return err
				}
				_, err = file.WriteString(draft)
				if err := cmp.Or(err, file.Close()); err != nil {
					return err
				}
				cmd.PrintErrf("This was appended to %s. It quotes agents: read it, reword it as advice, then commit it.\n", path)
			}
			return report(cmd, append([]lessons.Lesson{}, found...), func(w io.Writer) { fmt.Fprint(w, draft) })
		}),
	}))
}
