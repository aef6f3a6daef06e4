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
)

const maxAttachments = 20

// attachmentsDir lies outside the worktree, so that no commit can hold its files.
func attachmentsDir(dir, ticketID string) string { return filepath.Join(dir, "attachments", ticketID) }

// attachments downloads the ticket's files, once each, and lists them for the agent.
func (r *run) attachments(ctx context.Context) (string, error) {
	words := []string{r.s.Description}
	for _, c := range r.s.Feedback {
		words = append(words, c.Body)
	}
	for _, record := range r.s.FollowUps() {
		words = append(words, record.Summary)
	}
	var list strings.Builder
	left := int64(r.Repo.Config.Agents.MaxAttachmentMB) << 20
	for i, upload := range r.Repo.Tickets.Uploads(strings.Join(words, "\n")) {
		if i == maxAttachments {
			fmt.Fprintf(&list, "Only the first %d were fetched.\n", maxAttachments)
			break
		}
		address, _, _ := strings.Cut(upload.URL, "?")
		file := filepath.Join(attachmentsDir(r.Repo.Dir, r.s.ID), linear.ID(address)[:8]+"-"+upload.Name)
		size, err := r.download(ctx, upload.URL, file, left)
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

func (r *run) download(ctx context.Context, url, file string, limit int64) (size int64, err error) {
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
	if err := r.Repo.Tickets.Download(ctx, url, pending, limit); err != nil {
		return 0, err
	}
	if err := pending.CloseAtomicallyReplace(); err != nil {
		return 0, err
	}
	return r.download(ctx, url, file, limit)
}
