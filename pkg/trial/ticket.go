package trial

import (
	"io"
	"strings"
	"unicode/utf8"

	"bureau/pkg/fault"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Ticket is what the operator asks for.
type Ticket struct{ Title, Description string }

const maxTicket, maxTitle = 256 << 10, 255

// ReadTicket takes the first line as the title, and the rest as the description.
func ReadTicket(from io.Reader) (Ticket, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(from, unicode.BOMOverride(transform.Nop)), maxTicket+1))
	whole := strings.TrimSpace(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)))
	title, description, _ := strings.Cut(whole, "\n")
	title = strings.TrimSpace(strings.TrimPrefix(title, "# ")) // a Markdown heading
	switch {
	case err != nil:
		return Ticket{}, fault.BadConfig.Errorf("read the ticket: %w", err)
	case len(data) > maxTicket:
		return Ticket{}, fault.BadConfig.Errorf("the ticket is longer than 256 KiB; shorten it")
	case !utf8.ValidString(whole) || strings.ContainsRune(whole, 0):
		return Ticket{}, fault.BadConfig.Errorf("the ticket is not text; save it as UTF-8")
	case title == "":
		return Ticket{}, fault.BadConfig.Errorf(`the ticket is empty; say what to do, as in: bureau try "Add a confirm step to Log out"`)
	case utf8.RuneCountInString(title) > maxTitle:
		return Ticket{}, fault.BadConfig.Errorf("the ticket's first line is its title, and is longer than %d characters; put the details on further lines", maxTitle)
	}
	return Ticket{title, strings.TrimSpace(description)}, nil
}
