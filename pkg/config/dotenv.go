package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// spaced finds "NAME = value", which people type and a shell rejects. It takes
// in a quoted value whole, so that the lines inside one stay as they are.
var spaced = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^([ \t]*(?:export[ \t]+)?\w+)[ \t]*=[ \t]*("(?:\\(?s:.)|[^"\\])*"|'[^']*'|[^#\n])`)
})

// readDotenv gives the values that bash would assign, and runs nothing. Its
// errors never quote the file, since any part of it may be a secret.
func readDotenv(path string) (map[string]string, error) {
	data, err := ReadText(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	refuse := func(at syntax.Pos) error {
		return fmt.Errorf("%s:%d: not a plain NAME=value; bureau never runs this file, so remove commands and put a value with spaces or symbols in single quotes", path, max(at.Line(), 1))
	}
	source := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	file, err := syntax.NewParser().Parse(strings.NewReader(spaced().ReplaceAllString(source, "$1=$2")), "")
	if err != nil {
		bad, _ := errors.AsType[syntax.ParseError](err)
		return nil, refuse(bad.Pos)
	}

	values, size := map[string]string{}, 0
	shell := &expand.Config{
		Env: expand.FuncEnviron(func(name string) string {
			value := cmp.Or(values[name], os.Getenv(name))
			if size += len(value); size > 16*maxFileSize { // values that double each other would fill memory
				return ""
			}
			return value
		}),
		ProcSubst: func(*syntax.ProcSubst) (string, error) {
			return "", errors.ErrUnsupported
		},
	}
	for _, statement := range file.Stmts {
		assigns := assignments(statement)
		if assigns == nil {
			return nil, refuse(statement.Pos())
		}
		for _, assign := range assigns {
			if assign.Name == nil || assign.Array != nil || assign.Index != nil {
				return nil, refuse(assign.Pos())
			}
			if assign.Naked { // "export NAME" changes no value
				continue
			}
			value, err := expand.Literal(shell, quoteEscapes(assign.Value))
			if err != nil {
				return nil, refuse(assign.Pos())
			}
			if assign.Append {
				value = shell.Env.Get(assign.Name.Value).String() + value
			}
			if size > 16*maxFileSize {
				return nil, fmt.Errorf("%s:%d: the values expand to more than 16 MiB; shorten them", path, assign.Pos().Line())
			}
			values[assign.Name.Value] = value
		}
	}
	for name, value := range values {
		if upper := strings.ToUpper(name); values[upper] == "" {
			values[upper] = value
		}
	}
	return values, nil
}

// assignments is nil unless the statement assigns and does nothing else.
func assignments(statement *syntax.Stmt) []*syntax.Assign {
	if statement.Background || len(statement.Redirs) > 0 {
		return nil
	}
	switch command := statement.Cmd.(type) {
	case *syntax.CallExpr:
		if len(command.Args) == 0 {
			return command.Assigns
		}
	case *syntax.DeclClause:
		return command.Args
	}
	return nil
}

// quoteEscapes rewrites a\ b as a' 'b, since expand.Literal would keep the backslash.
func quoteEscapes(word *syntax.Word) *syntax.Word {
	if word == nil {
		return nil
	}
	var parts []syntax.WordPart
	for _, part := range word.Parts {
		for literal, ok := part.(*syntax.Lit); ok; {
			before, after, _ := strings.Cut(literal.Value, `\`)
			if after == "" {
				break
			}
			parts = append(parts, &syntax.Lit{Value: before}, &syntax.SglQuoted{Value: after[:1]})
			literal.Value = after[1:]
		}
		parts = append(parts, part)
	}
	return &syntax.Word{Parts: parts}
}
