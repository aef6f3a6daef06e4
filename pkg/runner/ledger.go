package runner

import (
	"sync"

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
	unlogged float64    // not in the journal yet
	run      usage
}

// usage is what this run's agents have used.
type usage struct {
	usd                       float64
	inputTokens, outputTokens int
}

// roundingUSD is more than what records lose by giving four decimals.
const roundingUSD = 0.0002

func newLedger(m memoFile) *ledger { return &ledger{memo: m, charged: make(chan struct{}, 1)} }

// open starts from the highest total that the records, the memo or a dead claim knows.
func (l *ledger) open(s *ticket.Snapshot, m memo, adopted note) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.recorded, l.unlogged = s.Records.USD(), m.Unlogged
	l.spent = max(l.recorded, m.Spent, adopted.Spent)
}

// charge adds to the spend. An agent's last word on its cost may correct an estimate downwards.
func (l *ledger) charge(used usage) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.spent, l.unlogged, l.run.usd = max(l.spent+used.usd, l.recorded), max(l.unlogged+used.usd, 0), max(l.run.usd+used.usd, 0)
	l.run.inputTokens += used.inputTokens
	l.run.outputTokens += used.outputTokens
	select {
	case l.charged <- struct{}{}:
	default:
	}
}

// save copies the totals to the memo.
func (l *ledger) save() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.memo.update(func(m *memo) { m.Spent, m.Unlogged = l.spent, l.unlogged })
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
