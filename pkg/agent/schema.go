package agent

import (
	"slices"
	"strings"
)

// This file describes ticket.Report to a CLI. The schema is part of every
// request, so each role is offered only the fields that are read from it.

// property is a field of a JSON object.
type property struct {
	name, schema string
	needed       bool // on reading
}

const (
	aString   = `{"type":"string"}`
	anInteger = `{"type":"integer"}`
	aBoolean  = `{"type":"boolean"}`
)

func arrayOf(items string) string { return `{"type":"array","items":` + items + `}` }

// strictness says which properties a schema requires.
type strictness bool

const (
	// strict is for OpenAI, which wants every property required and no others allowed.
	strict strictness = true
	// lenient is for a CLI that checks the report itself, and would spend a turn on asking for a field that is optional on reading.
	lenient strictness = false
)

func (s strictness) object(properties ...property) string {
	var required, described []string
	for _, p := range properties {
		if p.needed || s == strict {
			required = append(required, `"`+p.name+`"`)
		}
		described = append(described, `"`+p.name+`":`+p.schema)
	}
	return `{"type":"object","additionalProperties":false,"required":[` + strings.Join(required, ",") + `],"properties":{` + strings.Join(described, ",") + `}}`
}

// reportSchema is the schema of the report that answers the request.
func (s strictness) reportSchema(req Request) string {
	common := []property{
		{"outcome", `{"type":"string","enum":["done","partial","rework","needs_human"]}`, true},
		{"summary", `{"type":"string","description":"For people. Never empty."}`, true},
		{"findings", arrayOf(s.object(
			property{"severity", `{"type":"string","enum":["blocker","major","minor"]}`, true},
			property{"file", `{"type":"string","description":"Empty if none."}`, false},
			property{"line", `{"type":"integer","description":"0 if none."}`, false},
			property{"text", aString, true},
		)), false},
		{"needs_design", aBoolean, false},
		{"needs_copy", aBoolean, false},
	}
	if req.WritesSpec {
		part := s.object(property{"title", aString, true}, property{"description", aString, true}, property{"after", arrayOf(anInteger), false})
		return s.object(slices.Concat(common, []property{
			{"size", `{"type":"string","enum":["small","normal","split"]}`, false},
			{"parts", arrayOf(part), false},
		})...)
	}
	return s.object(slices.Concat(common, []property{
		{"title", aString, false},
		{"description", aString, false},
		{"commit_message", aString, false},
		{"replies", arrayOf(s.object(property{"thread", anInteger, true}, property{"text", aString, true})), false},
		{"changed_tests", arrayOf(s.object(property{"file", aString, true}, property{"quote", aString, true})), false},
		{"items", arrayOf(aString), false},
	})...)
}
