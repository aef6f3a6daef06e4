package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	"golang.org/x/term"

	"bureau/pkg/fault"
	"bureau/pkg/text"
)

// Form asks questions on a terminal. A nil Form asks none, and takes every suggestion.
//
// It is a line editor and no more, because every stage is a new process of
// this binary, and would pay for the start-up of a full-screen toolkit.
type Form struct {
	ctx  context.Context
	line *term.Terminal
	err  error // once set, no more is asked
}

// NewForm gives nil unless a person is there to answer.
func NewForm(ctx context.Context) *Form {
	if !term.IsTerminal(syscall.Stdin) || !term.IsTerminal(syscall.Stderr) {
		return nil
	}
	return &Form{ctx: ctx, line: term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{os.Stdin, os.Stderr}, "")}
}

// stopped is why the person did not finish, if they did not.
func (f *Form) stopped() error {
	if f == nil {
		return nil
	}
	return f.err
}

// read gives one line, which is empty if nobody answers.
func (f *Form) read(prompt string, hidden bool) string {
	if f == nil || f.err != nil {
		return ""
	}
	before, err := term.MakeRaw(syscall.Stdin)
	if err != nil {
		f.err = err
		return ""
	}
	defer func() { _ = term.Restore(syscall.Stdin, before) }()
	if width, height, _ := term.GetSize(syscall.Stderr); width > 0 {
		_ = f.line.SetSize(width, height)
	}
	var answer string
	done := make(chan error, 1)
	go func() {
		var err error
		f.line.SetPrompt(text.Plain(prompt))
		if hidden {
			answer, err = f.line.ReadPassword(prompt)
		} else {
			answer, err = f.line.ReadLine()
		}
		done <- err
	}()
	select {
	case <-f.ctx.Done():
		f.err = context.Cause(f.ctx)
	case err := <-done:
		if err == nil || errors.Is(err, term.ErrPasteIndicator) {
			return strings.TrimSpace(answer)
		}
		f.err = fault.Interrupt.Errorf("stopped, and nothing was written") // Ctrl-C or Ctrl-D
	}
	fmt.Fprint(os.Stderr, "\r\n")
	return ""
}

func (f *Form) say(format string, args ...any) {
	if f != nil && f.err == nil {
		fmt.Fprintln(os.Stderr, text.Redact(text.Plain(fmt.Sprintf(format, args...))))
	}
}

func (f *Form) secret(question string) text.Secret {
	return text.NewSecret(f.read(question+": ", true))
}

// ask repeats a question until accept takes the answer. With nobody to ask again, it gives accept's error.
func (f *Form) ask(question, suggestion string, accept func(string) error) error {
	if suggestion != "" {
		question += " [" + suggestion + "]"
	}
	for {
		err := accept(cmp.Or(f.read(question+": ", false), suggestion))
		if err == nil || f == nil || f.err != nil {
			return cmp.Or(f.stopped(), err)
		}
		f.say("  %v", err)
	}
}

func (f *Form) confirm(question string) bool { return f.yesOrNo(question+" [Y/n]: ", "y") }

// optIn is confirm for what stays off unless somebody asks for it.
func (f *Form) optIn(question string) bool { return f.yesOrNo(question+" [y/N]: ", "n") }

// Consent asks whether to do what stays undone unless somebody says yes.
func (f *Form) Consent(question string) (bool, error) {
	agreed := f.optIn(question)
	return agreed, f.stopped()
}

func (f *Form) yesOrNo(prompt, usual string) bool {
	for {
		switch strings.ToLower(cmp.Or(f.read(prompt, false), usual)) {
		case "y", "yes":
			return true
		case "n", "no":
			return false
		}
	}
}
