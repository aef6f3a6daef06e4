package stages

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// A resumed conversation is sent only the passages of a message that it has not had.

// passage is a paragraph or a fenced block of a message. A block has the heading of its section.
type passage struct{ heading, text string }

func (p passage) digest() string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(p.heading+"\n"+p.text)))
}

// passages takes a message apart. Other people's text is all in blocks, so it can begin no section.
func passages(message string) (all []passage) {
	var heading string
	for message = strings.TrimLeft(message, "\n"); message != ""; message = strings.TrimLeft(message, "\n") {
		var part string
		if strings.HasPrefix(message, "```") {
			// A fence is longer than any run of backticks inside it.
			fence := message[:len(message)-len(strings.TrimLeft(message, "`"))]
			part, message, _ = strings.Cut(message, "\n"+fence)
			all = append(all, passage{heading, part + "\n" + fence})
			continue
		}
		part, message, _ = strings.Cut(message, "\n\n")
		if strings.HasPrefix(part, "## ") {
			heading = part
		} else {
			all = append(all, passage{text: strings.TrimRight(part, "\n")})
		}
	}
	return all
}

// Digests names the passages of a message, for News.
func Digests(message string) (digests []string) {
	for _, p := range passages(message) {
		digests = append(digests, p.digest())
	}
	return digests
}

// News is what to say in a conversation that has had the passages with these
// digests: the task's Resume, and whatever else of its Message is new.
func (t Task) News(told []string) string {
	told = slices.Concat(told, Digests(t.Resume))
	var b strings.Builder
	b.WriteString(strings.TrimRight(t.Resume, "\n") + "\n\n")
	var heading string
	for _, p := range passages(t.Message) {
		if slices.Contains(told, p.digest()) {
			continue
		}
		if p.heading != "" && p.heading != heading {
			b.WriteString(p.heading + "\n\n")
		}
		heading = p.heading
		b.WriteString(p.text + "\n\n")
	}
	return b.String()
}
