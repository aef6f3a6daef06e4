package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"bureau/pkg/fault"
	"bureau/pkg/linear"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

// linearTicket is a stage's stages.Linear.
type linearTicket struct {
	repo   *repo.Repo
	ticket *ticket.Snapshot
}

func (l linearTicket) Link(ctx context.Context, url, title string) error {
	return l.repo.Tickets.Attach(ctx, l.ticket.ID, url, title)
}

func (l linearTicket) Owner(ctx context.Context) (ticket.Person, error) {
	return l.repo.Tickets.Owner(ctx, l.ticket.ID)
}

func (l linearTicket) RemoveLabel(ctx context.Context, label ticket.Label) error {
	_, err := l.repo.Tickets.Update(ctx, l.ticket.ID, linear.Change{Remove: []ticket.Label{label}})
	return err
}

const maxAttachments = 20

// attachmentsDir lies outside the worktree, so that no commit can hold its files.
func attachmentsDir(dir, ticketID string) string { return filepath.Join(dir, "attachments", ticketID) }

// Attachments downloads each file once.
func (l linearTicket) Attachments(ctx context.Context) (string, error) {
	var words []string
	for _, s := range l.ticket.WithParent() {
		words = append(words, s.Orders()) // neither an outsider nor an agent may name what is fetched with bureau's key
		for _, c := range s.Feedback {
			words = append(words, c.Body)
		}
		for _, record := range s.FollowUps() {
			words = append(words, record.Summary)
		}
	}
	var list strings.Builder
	left := int64(l.repo.Config.Agents.MaxAttachmentMB) << 20
	for i, upload := range l.repo.Tickets.Uploads(strings.Join(words, "\n")) {
		if i == maxAttachments {
			fmt.Fprintf(&list, "Only the first %d were fetched.\n", maxAttachments)
			break
		}
		address, _, _ := strings.Cut(upload.URL, "?")
		file := filepath.Join(attachmentsDir(l.repo.Dir, l.ticket.ID), linear.ID(address)[:8]+"-"+upload.Name)
		size, err := l.download(ctx, upload.URL, file, left)
		switch {
		case errors.Is(err, fault.ErrRefused):
			fmt.Fprintf(&list, "%s: not fetched: %v\n", upload.Name, err)
		case err != nil:
			return "", err
		default:
			left -= size
			fmt.Fprintf(&list, "%s: %s\n", upload.Name, file)
		}
	}
	return list.String(), nil
}

func (l linearTicket) download(ctx context.Context, url, file string, limit int64) (size int64, err error) {
	if info, err := os.Stat(file); err == nil {
		return info.Size(), nil
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return 0, err
	}
	pending, err := renameio.NewPendingFile(file, renameio.WithTempDir(filepath.Dir(file)))
	if err != nil {
		return 0, err
	}
	defer func() { _ = pending.Cleanup() }()
	if err := l.repo.Tickets.Download(ctx, url, pending, limit); err != nil {
		return 0, err
	}
	if err := pending.CloseAtomicallyReplace(); err != nil {
		return 0, err
	}
	return l.download(ctx, url, file, limit)
}
