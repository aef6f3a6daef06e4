package github

import (
	"context"
	"errors"

	"bureau/pkg/fault"
	"bureau/pkg/gate"
)

// queueFields are a pull request's place in the merge queue. Only they show a queue that classic protection requires.
const queueFields = `isMergeQueueEnabled mergeQueueEntry { id }
    removals: timelineItems(last: 1, itemTypes: [REMOVED_FROM_MERGE_QUEUE_EVENT]) { nodes { ... on RemovedFromMergeQueueEvent { id reason } } }`

type queueNode struct {
	IsMergeQueueEnabled bool
	MergeQueueEntry     *struct{}
	Removals            connection[gate.Removal]
}

func (n queueNode) model() gate.Queue {
	queue := gate.Queue{Required: n.IsMergeQueueEnabled, Queued: n.MergeQueueEntry != nil}
	for _, removal := range n.Removals.Nodes {
		queue.LastRemoval = removal
	}
	return queue
}

// Enqueue puts exactly the commit sha in the base's merge queue. That is not yet a merge.
func (c *Client) Enqueue(ctx context.Context, pr *gate.PR, sha string) error {
	const mutation = `mutation Enqueue($id: ID!, $head: GitObjectID!) { enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) { mergeQueueEntry { id } } }`
	err := c.query(ctx, mutation, variables{ID: pr.ID, Head: sha}, &struct{}{})
	if !errors.Is(err, fault.ErrRefused) {
		return err
	}
	// The refusal may answer a repeat of a request that worked, or follow a push.
	switch now, readErr := c.PR(ctx, pr.Number); {
	case readErr != nil || now.Queue.Queued || now.State == gate.StateMerged:
		return readErr
	case now.Head != sha:
		return fault.Waiting.Errorf("the head of #%d moved: %w", pr.Number, ErrTryAgain)
	}
	return err
}

// Dequeue takes pr out of the merge queue. It gives ErrTryAgain if the queue has merged it first.
func (c *Client) Dequeue(ctx context.Context, pr *gate.PR) error {
	const mutation = `mutation Dequeue($id: ID!) { dequeuePullRequest(input: {id: $id}) { clientMutationId } }`
	err := c.query(ctx, mutation, variables{ID: pr.ID}, &struct{}{})
	if !errors.Is(err, fault.ErrRefused) {
		return err
	}
	switch now, readErr := c.PR(ctx, pr.Number); {
	case readErr != nil:
		return readErr
	case now.State == gate.StateMerged:
		return fault.Waiting.Errorf("#%d merged before it could leave the merge queue: %w", pr.Number, ErrTryAgain)
	case !now.Queue.Queued: // the refusal answers a repeat of a request that worked
		return nil
	}
	return err
}
