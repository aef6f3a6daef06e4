package text

import (
	"fmt"
	"testing"
)

func TestText(t *testing.T) {
	secret := NewSecret(" hunter2-hunter2\n")
	for _, c := range [][2]string{
		{Head("aé", 2), "a\n[1 bytes cut]"},
		{Tail("abc", 2), "[1 bytes cut]\nbc"},
		{Line("a\n\x1b[31mb\x00  cdef", 6), "a b c…"},
		{Fence("text", "```\n<!-- x -->"), "````text\n```\n<! -- x -->\n````"},
		{Redact("hunter2-hunter2 ghp_0123456789abcdefgh"), "[redacted] [redacted]"},
		{fmt.Sprintf("%v %#v %s", secret, secret, secret.Reveal()), "[redacted] [redacted] hunter2-hunter2"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
