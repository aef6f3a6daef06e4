package stages

import (
	"context"

	"bureau/pkg/ticket"
)

// tickedTasks counts the tasks that the branch has ticked.
func tickedTasks(ctx context.Context, j *Job) (ticked int, err error) {
	tasks, err := readTasks(ctx, j)
	for _, t := range tasks {
		if t.done {
			ticked++
		}
	}
	return ticked, err
}

// notePass says in the record of an unfinished pass how far it got, if that is further than where it began.
func notePass(ctx context.Context, j *Job, record ticket.Record, tickedBefore int) (ticket.Record, error) {
	if record.Outcome != ticket.Partial {
		return record, nil
	}
	ticked, err := tickedTasks(ctx, j)
	if ticked > tickedBefore {
		scope := record.As[ticket.Scope]()
		scope.Ticked = ticked
		record.Detail = scope
	}
	return record, err
}
