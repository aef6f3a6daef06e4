// Package dispatch decides which steps to start, and starts each as a child
// process, so that a stage which is killed outright can still be recovered.
//
// # The reducer and the loop
//
// Every decision is made by reduce, a pure function of a state, the time and
// one event. It gives the next state and a list of effects. The loop performs
// those effects (it reads the board, starts children and polls pull requests)
// and hands what comes of them back as events. Whenever no event is waiting,
// it asks for a plan.
//
// To change what the dispatcher decides, change the reducer (reduce.go,
// steps.go, polls.go, blame.go, choose.go) and add a row to its tests. To let it do
// something new, add an effect (effect.go) and its case in perform.go.
//
// # Goals
//
// Three commands run the loop, each with its own goal. Tick, which cron and
// serve call, goes on until nothing can advance. Shepherd does so for named
// tickets, and waits out slow CI and other dispatchers' claims. Pick stops
// once it has chosen one step, which `bureau run` takes in its own process.
//
// # Words
//
// A step is one action on one ticket, as ticket.Plan gives it. It needs a slot,
// of which there are agents.max_parallel. Its child answers with a Result.
//
// A poll reads a pull request with no claim and no slot, so waiting for CI
// keeps nobody from working.
//
// A straggler is a pull request whose CI has been pending for so long that
// those behind it in the merge line may pass.
//
// A checkup does what every step must do, with requests that name no ticket. It
// follows each step or poll that comes to nothing. If it fails too, that is an
// outage: nothing starts until one passes. Otherwise the ticket is in trouble,
// and the next review alerts for it alone. The watchdog is part of each review.
//
// A track is what the dispatcher has done about one ticket, and its phase says
// where that stands:
//
//	idle, ready → running (→ recovering) → ended → idle, polling, failed or deferred
//	idle, polling → (a poll ends) → idle, ready, polling, timedOut, failed or deferred
//	failed → (a checkup) → idle or deferred
//
// Tracks are forgotten when the loop ends: Linear and git are the only memory.
package dispatch
