package workspace

// UnfinishedBranch names the branch that the worktree was prepared for and has
// not finished with, or gives "". Call Unsaved next, which frees the worktree again.
func (w *Worktree) UnfinishedBranch() (string, error) {
	s, err := w.lockState()
	return s.Branch, err
}
