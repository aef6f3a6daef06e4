package board

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"time"
)

// receipt tells a person what came of an action. The zero receipt says nothing.
type receipt struct {
	Status int // of HTTP
	Text   string

	NoteSent        bool  // the note is on Linear and has had its effect, so its draft can go
	QuestionChanged bool  // the draft was for another question
	Draft           draft // as the form sent it
}

func success(format string, args ...any) receipt { return failure(http.StatusOK, format, args...) }

func failure(status int, format string, args ...any) receipt {
	return receipt{Status: status, Text: fmt.Sprintf(format, args...)}
}

func (r receipt) failed() bool { return r.Status >= http.StatusBadRequest }

// unsent is the draft that goes back into the form. After a failure it does even with no words, so that a retry is a repeat.
func (r receipt) unsent() draft {
	isSpent := r.NoteSent || (r.Draft.Note == "" && !r.failed())
	return choose(isSpent, draft{}, r.Draft)
}

// keepReceipt holds a receipt for the page to which a form is redirected, and gives its id.
func (b *Board) keepReceipt(r receipt) string {
	id := rand.Text()
	b.receipts.Store(id, r)
	time.AfterFunc(time.Minute, func() { b.receipts.Delete(id) })
	return id
}

// takeReceipt gives a receipt only once, so that neither Back nor a reload shows it again.
func (b *Board) takeReceipt(r *http.Request) receipt {
	kept, _ := b.receipts.LoadAndDelete(r.URL.Query().Get("did"))
	done, _ := kept.(receipt)
	return done
}
