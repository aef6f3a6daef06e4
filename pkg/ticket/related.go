package ticket

// Related is the tickets around one, as background for an agent. No decision reads it.
type Related struct {
	Parent   Relative // zero if there is none
	Siblings []Relative
	Blockers []Relative
	IsCut    bool // a list has more than was read
}

// Relative is another ticket. Only a parent has its description.
type Relative struct{ Key, Title, Description, State string }
