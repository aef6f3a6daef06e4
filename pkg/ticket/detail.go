package ticket

import "reflect"

// Detail is the typed part of a record. Each kind of record has its own type.
//
// A new type needs only what each one below has: tags, the method, and the
// name that it is stored under. Every field has a mark tag, whose key no field
// of Record has. A []string also has a label, under which people see it, and may
// have a keep, which is how many of its first items are enough. Names,
// keys and labels are stored, and must never change.
type Detail interface{ isDetail() }

// As gives the record's detail if it is a T, and the zero T if not.
func (r Record) As[T Detail]() T {
	detail, _ := r.Detail.(T)
	return detail
}

var (
	detailTypes = map[string]reflect.Type{}
	detailNames = map[reflect.Type]string{}
)

// storedAs gives a type of detail its name in records.
func storedAs[T Detail](name string) string {
	detailTypes[name], detailNames[reflect.TypeFor[T]()] = reflect.TypeFor[T](), name
	return name
}

// Admission is the detail of the record that gives a ticket to bureau.
type Admission struct {
	Flight      string    `mark:"flight"`
	Route       RouteKind `mark:"route"`
	DelegatedBy string    `mark:"by"` // a person's name; empty unless it was delegated
}

func (Admission) isDetail() {}

var _ = storedAs[Admission]("admission")

// Request is the detail of a command that a person gave outside the ticket's comments.
type Request struct {
	Command Command `mark:"command"`
}

func (Request) isDetail() {}

var _ = storedAs[Request]("request")

// Scope is the detail of a spec, a build or a conflict.
type Scope struct {
	Files     []string `mark:"files" label:"Files" keep:"40"` // planned, changed or in conflict
	NeedsCopy bool     `mark:"copy"`                          // spec review asked for the copy stage
	Small     bool     `mark:"small"`                         // the spec says so, or the build was checked and is
	Ticked    int      `mark:"ticked"`                        // tasks done, after an unfinished pass that ticked some
}

func (Scope) isDetail() {}

var _ = storedAs[Scope]("scope")

// Listing is the detail of a flight's step that finds the items for "each".
type Listing struct {
	Items []string `mark:"items" label:"Items"`
}

func (Listing) isDetail() {}

var _ = storedAs[Listing]("listing")

// ReviewComments is the detail of rework that comments on the pull request asked for.
type ReviewComments struct {
	Refs     []string `mark:"refs" label:"Comments"`
	ByPeople bool     `mark:"people"` // no bot wrote any of them
}

func (ReviewComments) isDetail() {}

var _ = storedAs[ReviewComments]("comments")

// DeadBlockers is the detail of a park for blockers that were cancelled.
type DeadBlockers struct {
	Keys []string `mark:"keys" label:"Blockers"`
}

func (DeadBlockers) isDetail() {}

var _ = storedAs[DeadBlockers]("blockers")

// Review is the detail of a code review.
type Review struct {
	Incomplete bool   `mark:"incomplete"` // a reviewer on the panel failed, so the next review reads the whole change
	Wording    string `mark:"wording"`    // of the ticket, as the reviewer read it
	Read       Cursor `mark:"read"`
}

func (Review) isDetail() {}

var _ = storedAs[Review]("review")

// Screening is the detail of a reading of what people wrote after the approval.
type Screening struct {
	Read     Cursor   `mark:"read"`
	Refs     []string `mark:"refs" label:"Comments"` // those on the pull request
	OnTicket bool     `mark:"on-ticket"`             // some were on the ticket
	Holds    bool     `mark:"wait"`                  // beside a change, they ask to wait
	ByPeople bool     `mark:"people"`                // they ask for a change, and no bot wrote any of them
}

func (Screening) isDetail() {}

var _ = storedAs[Screening]("screening")

// HumanTasks is the detail of a park for tasks that only a person can do.
type HumanTasks struct {
	IDs []string `mark:"tasks" label:"Task ids"` // see TaskID
}

func (HumanTasks) isDetail() {}

var _ = storedAs[HumanTasks]("tasks")
