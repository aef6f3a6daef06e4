package ticket

// Detail is the typed part of a record. Each kind of record has its own type.
type Detail interface{ isDetail() }

// As gives the record's detail if it is a T, and the zero T if not.
func (r Record) As[T Detail]() T {
	detail, _ := r.Detail.(T)
	return detail
}

// Admission is the detail of the record that gives a ticket to bureau.
type Admission struct {
	Flight      string
	Route       RouteKind
	DelegatedBy string // a person's name; empty unless it was delegated
}

// Request is the detail of a command that a person gave outside the ticket's comments.
type Request struct{ Command Command }

// Scope is the detail of a spec, a build or a conflict.
type Scope struct {
	Files     []string // planned, changed or in conflict
	NeedsCopy bool     // spec review asked for the copy stage
}

// Listing is the detail of a flight's step that finds the items for "each".
type Listing struct{ Items []string }

// ReviewComments is the detail of rework that comments on the pull request asked for.
type ReviewComments struct{ Refs []string }

// DeadBlockers is the detail of a park for blockers that were cancelled.
type DeadBlockers struct{ Keys []string }

// Review is the detail of a code review.
type Review struct {
	Incomplete bool // a reviewer on the panel failed, so the next review reads the whole change
}

func (Admission) isDetail()      {}
func (Request) isDetail()        {}
func (Scope) isDetail()          {}
func (Listing) isDetail()        {}
func (ReviewComments) isDetail() {}
func (DeadBlockers) isDetail()   {}
func (Review) isDetail()         {}
