package runner

import (
	"sync"

	"bureau/pkg/journal"
	"bureau/pkg/ticket"
)

// ledger counts a ticket's money as one total that only grows. The memo and the
// claim hold copies of that total, and each record takes whatever the records
// before it lack. So a cost is never counted twice, whichever copy survives.
type ledger struct {
	memo    memoFile
	charged chan struct{} // signals that the total has grown

	mu       sync.Mutex // agents can run side by side
	spent    float64    // by the ticket, ever
	recorded float64    // in its records
	shared   float64    // sent to the claim or in a record, so other machines may know of it
	unlogged float64    // not in the journal yet
	run      usage
	allowed  float64 // the most that this run may take of the day's budget
}

// usage is what this run's agents have used.
type usage struct {
	usd    float64
	tokens journal.Tokens
}

// roundingUSD is more than what records lose by giving four decimals.
const roundingUSD = 0.0002

func newLedger(m memoFile) *ledger { return &ledger{memo: m, charged: make(chan struct{}, 1)} }

// open starts from the highest total that anyone was told, and adds what only this machine knows.
func (l *ledger) open(s *ticket.Snapshot, m memo, adopted note) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.recorded, l.unlogged = s.Records.USD(), m.Unlogged
	l.shared = max(l.recorded+credible(adopted.Spent-l.recorded), m.Spent-m.Unshared)
	l.spent = l.shared + m.Unshared
}

// charge adds to the spend. An agent's last word on its cost may correct an estimate downwards.
func (l *ledger) charge(used usage) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.spent, l.unlogged, l.run.usd = max(l.spent+used.usd, l.recorded), max(l.unlogged+used.usd, 0), max(l.run.usd+used.usd, 0)
	l.run.tokens.Add(used.tokens)
	select {
	case l.charged <- struct{}{}:
	default:
	}
}

// save copies the totals to the memo.
func (l *ledger) save() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.memo.update(func(m *memo) { m.Spent, m.Unshared, m.Unlogged = l.spent, max(l.spent-l.shared, 0), l.unlogged })
}

// share comes before each write that carries the total. Call undo if that write is known to have failed.
func (l *ledger) share() (undo func()) {
	l.mu.Lock()
	before := l.shared
	l.shared = l.spent
	l.mu.Unlock()
	l.save()
	return func() {
		l.mu.Lock()
		l.shared = before
		l.mu.Unlock()
		l.save()
	}
}

func (l *ledger) allow(usd float64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.allowed = usd
}

func (l *ledger) allowanceLeft() float64 { return l.stamp(note{}).Allowance }

// stamp fills in a note's amounts, all from one moment.
func (l *ledger) stamp(n note) note {
	l.mu.Lock()
	defer l.mu.Unlock()
	n.Spent, n.Unrecorded, n.Allowance = l.spent, max(l.spent-l.recorded, 0), max(l.allowed-l.run.usd, 0)
	return n
}

func (l *ledger) total() float64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.spent
}

func (l *ledger) spentByRun() usage {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.run
}

// unrecorded is what the next record is to carry.
func (l *ledger) unrecorded() float64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	if usd := l.spent - l.recorded; usd > roundingUSD {
		return usd
	}
	return 0
}

func (l *ledger) noteRecord(posted ticket.Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.recorded += posted.USD
}

// takeUnlogged gives what the journal lacks, for the entry that is being written.
func (l *ledger) takeUnlogged() (usd float64) {
	l.mu.Lock()
	usd, l.unlogged = l.unlogged, 0
	l.mu.Unlock()
	if usd > 0 {
		l.save()
	}
	return usd
}

// runIsUnrecorded reports whether this run has spent money that no record holds.
func (l *ledger) runIsUnrecorded() bool { return l.spentByRun().usd > 0 && l.unrecorded() > 0 }

// seeRecords takes in a fresh reading of the ticket.
func (l *ledger) seeRecords(s *ticket.Snapshot) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.recorded = max(l.recorded, s.Records.USD())
}
