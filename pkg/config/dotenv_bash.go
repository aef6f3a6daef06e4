package config

import (
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// This file reads the entries of .env that are plain assignments to bash, with
// its quoting, ~ and $NAME. It runs nothing.

type bashAssignment struct {
	entry
	word *syntax.Word
}

// bashAssignments gives the assignments in an entry, as there are two in A=1 B=2.
// It reports false if bash would do more than assign, or would mangle the value.
func bashAssignments(e entry) (assignments []bashAssignment, ok bool) {
	isJSON := strings.IndexAny(e.value, "{[") == 0
	isEscapedPEM := strings.HasPrefix(e.value, `"-----BEGIN`) && strings.Contains(e.value, `-----\n`)
	// The parser recurses, and no setting nests this deep.
	isTooDeep := !strings.HasPrefix(e.value, "'") && strings.Count(e.value, "(")+strings.Count(e.value, "{") > 16*maxReferences
	if isJSON || isEscapedPEM || isTooDeep {
		return nil, false
	}
	source := "VALUE=" + e.value // bash would refuse a name with a dot
	file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	if err != nil {
		return nil, false
	}
	for _, statement := range file.Stmts {
		assigns := onlyAssigns(statement)
		if assigns == nil || continuesValue(source, statement, assigns[0].Name.Value) {
			return nil, false
		}
		for _, assign := range assigns {
			if assign.Naked { // "export NAME" changes no value
				continue
			}
			a := bashAssignment{entry{line: e.line, name: assign.Name.Value}, assign.Value}
			if len(assignments) == 0 {
				a.name = e.name
			}
			if a.word != nil {
				if bashWouldMangle(a.word) {
					return nil, false
				}
				a.value = source[a.word.Pos().Offset():min(a.word.End().Offset(), uint(len(source)))]
			}
			assignments = append(assignments, a)
		}
	}
	return assignments, true
}

// onlyAssigns is nil unless the statement assigns plain values and does nothing else.
func onlyAssigns(statement *syntax.Stmt) (assigns []*syntax.Assign) {
	switch command := statement.Cmd.(type) {
	case *syntax.CallExpr:
		if len(command.Args) == 0 {
			assigns = command.Assigns
		}
	case *syntax.DeclClause:
		assigns = command.Args
	}
	isUnsupported := func(a *syntax.Assign) bool { return a.Name == nil || a.Array != nil || a.Index != nil || a.Append }
	if statement.Background || len(statement.Redirs) > 0 || slices.ContainsFunc(assigns, isUnsupported) {
		return nil
	}
	return assigns
}

// continuesValue reports whether a statement is really the rest of a value, as Database=shop is in DB=Server=db;Database=shop.
func continuesValue(source string, statement *syntax.Stmt, name string) bool {
	before := source[:statement.Pos().Offset()]
	followsQuote := strings.HasSuffix(before, `";`) || strings.HasSuffix(before, `';`)
	isOurs := strings.HasPrefix(name, "BUREAU_") || slices.Contains((&Config{}).credentials(), name)
	return strings.HasSuffix(before, ";") && !followsQuote && !isOurs
}

// bashWouldMangle reports whether bash would drop part of a password or a Windows path: $$, $1, or a backslash before a letter.
func bashWouldMangle(word *syntax.Word) (found bool) {
	for _, part := range word.Parts {
		if literal, ok := part.(*syntax.Lit); ok {
			escaped := strings.Split(strings.ReplaceAll(literal.Value, `\\`, ""), `\`)[1:]
			found = found || slices.ContainsFunc(escaped, func(s string) bool { return strings.IndexFunc(s, unicode.IsLetter) == 0 })
		}
	}
	for node := range syntax.Preorder(word) {
		if parameter, ok := node.(*syntax.ParamExp); ok && parameter.Short && !syntax.ValidName(parameter.Param.Value) {
			return true
		}
	}
	return found
}

func (a bashAssignment) expand(lookup lookupFunc) (string, error) {
	if a.word == nil {
		return "", nil
	}
	for node := range syntax.Preorder(a.word) {
		if err := checkExpansion(node); err != nil {
			return "", err
		}
	}
	value, err := expand.Literal(&expand.Config{Env: expand.FuncEnviron(func(name string) string {
		if name == "IFS" { // asked for on every call, whatever the value uses
			return ""
		}
		return lookup(name)
	})}, quoteEscapes(a.word))
	if err != nil { // its text may quote the value
		return "", errExpansion
	}
	return value, nil
}

// checkExpansion allows only text, and expansions that are no longer than what they look up.
func checkExpansion(node syntax.Node) error {
	switch node := node.(type) {
	case *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
		return nil
	case *syntax.CmdSubst, *syntax.ProcSubst:
		return errCommand
	case *syntax.ParamExp:
		multiplies := node.Repl != nil && node.Repl.All
		transforms := node.Exp != nil && node.Exp.Op == syntax.OtherParamOps
		if !multiplies && !transforms && !node.Excl && node.Index == nil {
			return nil
		}
	}
	return errExpansion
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
