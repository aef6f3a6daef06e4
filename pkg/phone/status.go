package phone

import (
	"context"
	"fmt"
	"strings"

	"bureau/pkg/dispatch"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// status answers /status.
func (l listener) status(ctx context.Context) (string, error) {
	plan, err := dispatch.Plan(ctx, l.repo)
	if err != nil {
		return "", err
	}
	var needsYou, others []string
	for _, e := range plan {
		card := e.Card()
		line := fmt.Sprintf("%s %s · %s · $%.2f · %s", card.Ticket, text.Line(card.Title, 50), card.State, card.USD, text.Line(card.Why, 100))
		if card.NeedsYou {
			needsYou = append(needsYou, line)
		} else if card.Action != ticket.Ignore {
			others = append(others, line)
		}
	}
	head := fmt.Sprintf("%s: %d open", l.repo.Name, len(needsYou)+len(others))
	if err := l.repo.Paused(ticket.Build); err != nil {
		head += ", " + err.Error()
	}
	return head + section("Needs you", needsYou) + section("Under way", others), nil
}

// section is a titled list, cut so that two fit in one Telegram message.
func section(title string, lines []string) string {
	const most = 10
	if len(lines) == 0 {
		return ""
	}
	if len(lines) > most {
		lines = append(lines[:most:most], fmt.Sprintf("and %d more", len(lines)-most))
	}
	return "\n\n" + title + "\n" + strings.Join(lines, "\n")
}
