package githubsim

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// PushedBy says who pushed a commit. All other pushes are the Viewer's.
func (s *Server) PushedBy(commit, user string) {
	defer s.lock()()
	s.pushers[commit] = user
}

// listActivity gives every change to a branch, newest first, from the reflogs.
func (s *Server) listActivity(c call) any {
	if c.FormValue("activity_type") != "" {
		return s.listForcePushes(c)
	}
	var all []object
	logs := os.DirFS(filepath.Join(s.repo.path, "logs"))
	_ = fs.WalkDir(logs, "refs/heads", func(ref string, _ fs.DirEntry, _ error) error {
		log, _ := fs.ReadFile(logs, ref)
		for line := range strings.Lines(string(log)) {
			header, _, _ := strings.Cut(line, "\t")
			words := strings.Fields(header) // before, after, who, seconds and zone
			seconds, _ := strconv.ParseInt(words[len(words)-2], 10, 64)
			all = append(all, s.activity(ref, words[0], words[1], time.Unix(seconds, 0).UTC()))
		}
		return nil
	})
	slices.Reverse(all)
	slices.SortStableFunc(all, func(a, b object) int { return b["timestamp"].(time.Time).Compare(a["timestamp"].(time.Time)) })
	return s.unlessKnown(c, c.page(append([]object{}, all...)))
}

func (s *Server) activity(ref, before, after string, at time.Time) object {
	kind, user := "push", cmp.Or(s.pushers[after], Viewer)
	merged := slices.IndexFunc(s.prs, func(pr *PR) bool { return pr.MergeCommit == after })
	switch {
	case strings.Trim(before, "0") == "":
		kind = "branch_creation"
	case merged >= 0 && s.prs[merged].mergedByQueue:
		kind, user = "merge_queue_merge", "github-merge-queue[bot]"
	case merged >= 0:
		kind = "pr_merge"
	}
	return object{"ref": ref, "before": before, "after": after, "timestamp": at, "activity_type": kind, "actor": account(user)}
}

// changes adds the commits and files of BASE...HEAD to a comparison.
func (s *Server) changes(comparison object, span string) object {
	commits, files := []object{}, []object{}
	log, _ := s.repo.git("log", "--reverse", "-z", "--format=%H %B", "--end-of-options", strings.Replace(span, "...", "..", 1))
	for entry := range strings.SplitSeq(log, "\x00") {
		if sha, message, ok := strings.Cut(entry, " "); ok {
			commits = append(commits, object{"sha": sha, "commit": object{"message": strings.TrimSpace(message)}})
		}
	}
	diff, _ := s.repo.git("diff", "--no-renames", "--end-of-options", span)
	for _, part := range strings.Split("\n"+diff, "\ndiff --git a/")[1:] {
		name, _, _ := strings.Cut(part, " b/")
		file := object{"filename": name, "status": "modified"}
		if _, hunks, isText := strings.Cut(part, "\n@@"); isText {
			file["patch"] = "@@" + hunks
		}
		files = append(files, file)
	}
	comparison["commits"], comparison["files"] = commits, files
	return comparison
}
