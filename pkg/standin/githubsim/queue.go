package githubsim

import (
	"fmt"
	"slices"
)

// The reasons that GitHub gives for a removal from the merge queue.
const (
	removedByHand   = "manual" // also through the API
	removedByMerge  = "merged"
	removedByChecks = "failed_checks"
	removedConflict = "merge_conflict"
	removedByPush   = "branch_invalidated"
)

// Queue lists the pull requests in the merge queue, the next to merge first.
func (s *Server) Queue() []int {
	defer s.lock()()
	return each(s.queue, func(pr *PR) int { return pr.Number })
}

// DrainQueue empties the merge queue in order, and merges what still can. Like
// GitHub's, the queue knows nothing of labels, titles or comments.
func (s *Server) DrainQueue() {
	defer s.lock()()
	for _, pr := range slices.Clone(s.queue) {
		if _, refused := s.merge(pr, mergeRequest{Method: "squash", queued: true}); refused != nil {
			s.leaveQueue(pr, removedConflict)
		}
	}
}

// FailInQueue throws a pull request out, as when CI fails on its merge with those ahead. Its own checks stay green.
func (s *Server) FailInQueue(n int) {
	defer s.lock()()
	s.leaveQueue(s.prs[n-1], removedByChecks)
}

// DequeueByHand takes a pull request out of the queue as a person would.
func (s *Server) DequeueByHand(n int) {
	defer s.lock()()
	s.leaveQueue(s.prs[n-1], removedByHand)
}

// EnqueueByHand adds a pull request to the queue as a person would.
func (s *Server) EnqueueByHand(n int) {
	defer s.lock()()
	s.joinQueue(s.prs[n-1])
}

func (s *Server) joinQueue(pr *PR) {
	pr.Queued, s.queue = true, append(s.queue, pr)
}

// leaveQueue leaves an event on the timeline, even for a merge.
func (s *Server) leaveQueue(pr *PR, reason string) {
	if !pr.Queued {
		return
	}
	pr.Queued, s.queue = false, slices.DeleteFunc(s.queue, func(other *PR) bool { return other == pr })
	pr.timeline = append(pr.timeline, object{"__typename": "RemovedFromMergeQueueEvent", "id": fmt.Sprint("RFMQE_", s.id()), "reason": reason})
}

// enqueue takes a branch that is behind, since the queue tests the merge itself.
func (s *Server) enqueue(pr *PR, input object) any {
	state, head := s.mergeState(pr), input["expectedHeadOid"]
	switch {
	case pr.Queued:
		return graphError{Type: "UNPROCESSABLE", Message: "Pull request is already in the queue"}
	case head != nil && head != pr.Head:
		return graphError{Type: "UNPROCESSABLE", Message: "Expected head oid does not match"}
	case !s.rules(pr).Queue || pr.Draft || !slices.Contains([]string{"CLEAN", "UNSTABLE", "BEHIND"}, state):
		return graphError{Type: "UNPROCESSABLE", Message: "Pull request cannot be queued"}
	}
	s.joinQueue(pr)
	return s.prNode(pr)
}

// dequeue names the pull request as id, where other mutations have pullRequestId.
func (s *Server) dequeue(args object) any {
	input, _ := args["input"].(object)
	pr := s.find(integer(input["id"]))
	switch {
	case pr == nil:
		return errNoNode
	case !pr.Queued:
		return graphError{Type: "UNPROCESSABLE", Message: "Pull request is not in the queue"}
	}
	s.leaveQueue(pr, removedByHand)
	return object{"clientMutationId": nil}
}
