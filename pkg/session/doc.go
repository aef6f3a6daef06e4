// Package session connects Linear's agent sessions to the pipeline, which
// knows nothing of them. A session is the conversation that Linear opens when a
// person delegates a ticket to bureau's app, or mentions the app.
//
// Inwards, what a person does is an event (event.go). It arrives by webhook
// (webhook.go) or by polling (poll.go), and becomes a record on the ticket
// through pkg/intake (handle.go, then admit.go or steer.go). Some changes bring
// no event, such as a delegation to an app without sessions. They are found by
// comparing the ticket with its records (reconcile.go), after each plan of a
// dispatcher or a periodic sweep of all tickets (loop.go).
//
// Outwards, the ticket is mirrored: its new records and what it waits for are
// posted to the session as activities (mirror.go, activity.go), and its route
// as a checklist, which Linear calls a plan (checklist.go).
//
// The Manager (manager.go) keeps a mailbox for each ticket (mailbox.go). A
// mailbox holds the events still to be handled, and the ticket's threads. A
// thread is bureau's side of one session: which repository serves it, and how
// much it has been shown (thread.go). One worker at a time processes a mailbox
// (worker.go), so a ticket's events keep their order, and a slow ticket holds
// up no other.
//
// Mailboxes are saved under $BUREAU_HOME (store.go), but only to spare requests.
// Every write to Linear has an id that derives from its cause, so handling an
// event again writes nothing.
package session
