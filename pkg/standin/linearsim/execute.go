package linearsim

import (
	"encoding/json"
	"math"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"sync"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/validator"

	"bureau/pkg/linear/schema"
)

var loadSchema = sync.OnceValue(func() *ast.Schema { return gqlparser.MustLoadSchema(&ast.Source{Input: schema.SDL}) })

type request struct {
	Query, OperationName string
	Variables            object
}

// execution answers one request. A step that fails panics with a *failure,
// since any failure nulls all of the data.
type execution struct {
	*Server
	variables object
	out       []byte
	isQuery   bool
}

// field is a selected field, with its fragments and arguments worked out once for all rows.
type field struct {
	*ast.Field
	args      object
	selection []field
}

func (s *Server) execute(req request) (body []byte, failed *failure) {
	invalid := func(message string) *failure {
		return &failure{http.StatusBadRequest, "graphql error", "GRAPHQL_VALIDATION_FAILED", message}
	}
	if s.parsed[req.Query] == nil {
		doc, errs := gqlparser.LoadQueryWithRules(loadSchema(), req.Query, nil)
		if len(errs) > 0 {
			return nil, invalid(errs[0].Message)
		}
		s.parsed[req.Query] = doc
	}
	op := s.parsed[req.Query].Operations.ForName(req.OperationName)
	if op == nil {
		return nil, invalid("Unknown operation")
	}
	variables, err := validator.VariableValues(loadSchema(), op, req.Variables)
	if err != nil {
		return nil, invalid(err.Error())
	}
	e := &execution{Server: s, variables: variables, out: []byte(`{"data":`), isQuery: op.Operation == ast.Query}
	if e.isQuery {
		s.queries++
	}
	selection := e.plan(op.SelectionSet)
	if math.Ceil(cost(selection)) > 10_000 {
		return nil, &failure{http.StatusBadRequest, "invalid input", "INPUT_ERROR", "Query too complex"}
	}
	s.points += int(math.Ceil(cost(selection)))
	defer func() {
		cause := recover()
		if failed, _ = cause.(*failure); failed == nil && cause != nil {
			panic(cause)
		}
	}()
	e.write(reflect.ValueOf(&s.root), selection)
	return append(e.out, '}'), nil
}

func (e *execution) plan(set ast.SelectionSet) (fields []field) {
	for _, selection := range set {
		switch s := selection.(type) {
		case *ast.FragmentSpread:
			fields = append(fields, e.plan(s.Definition.SelectionSet)...)
		case *ast.InlineFragment:
			fields = append(fields, e.plan(s.SelectionSet)...)
		case *ast.Field:
			if skip := s.Directives.ForName("skip"); skip != nil && skip.ArgumentMap(e.variables)["if"] == true {
				continue
			}
			if include := s.Directives.ForName("include"); include != nil && include.ArgumentMap(e.variables)["if"] != true {
				continue
			}
			f := field{s, object{}, e.plan(s.SelectionSet)}
			for _, arg := range s.Arguments {
				e.bind(f.args, arg.Name, arg.Value)
			}
			fields = append(fields, f)
		}
	}
	return fields
}

// bind sets an argument. One whose variable was not sent is absent, which is not null.
func (e *execution) bind(into object, name string, v *ast.Value) {
	switch v.Kind {
	case ast.Variable:
		if value, sent := e.variables[v.Raw]; sent {
			into[name] = value
		}
	case ast.ObjectValue:
		fields := object{}
		for _, child := range v.Children {
			e.bind(fields, child.Name, child.Value)
		}
		into[name] = fields
	case ast.ListValue:
		list := []any{}
		for _, child := range v.Children {
			e.bind(into, name, child.Value)
			list = append(list, into[name])
		}
		into[name] = list
	default:
		into[name], _ = v.Value(nil)
	}
}

func (f field) connection() bool { return strings.HasSuffix(f.Definition.Type.Name(), "Connection") }

func (f field) pageSize() int {
	for _, name := range []string{"first", "last"} {
		if f.args[name] != nil {
			return decode[int](f.args[name])
		}
	}
	return 50
}

// Points is the complexity on paper of all requests so far. Linear charges no more than that.
func (s *Server) Points() int {
	defer s.lock()()
	return s.points
}

// cost is the complexity on paper, by the strictest reading of Linear's formula.
func cost(fields []field) (total float64) {
	for _, f := range fields {
		switch {
		case len(f.selection) == 0:
			total += 0.1
		case f.connection():
			total += float64(f.pageSize()) * cost(f.selection)
		default:
			total += 1 + cost(f.selection)
		}
	}
	return total
}

// write appends a value as JSON.
func (e *execution) write(v reflect.Value, selection []field) {
	if v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	switch v = reflect.Indirect(v); {
	case !v.IsValid():
		e.out = append(e.out, "null"...)
	case v.Kind() == reflect.Slice:
		e.out = append(e.out, '[')
		for i := range v.Len() {
			e.separate(i)
			e.write(v.Index(i), selection)
		}
		e.out = append(e.out, ']')
	case len(selection) > 0:
		e.out = append(e.out, '{')
		for i, f := range selection {
			e.separate(i)
			e.out = append(strconv.AppendQuote(e.out, f.Alias), ':')
			e.write(e.resolve(v, f), f.selection)
		}
		e.out = append(e.out, '}')
	default:
		scalar, _ := json.Marshal(v.Interface())
		e.out = append(e.out, scalar...)
	}
}

func (e *execution) separate(i int) {
	if i > 0 {
		e.out = append(e.out, ',')
	}
}

func (e *execution) resolve(parent reflect.Value, f field) reflect.Value {
	if f.Name == "__typename" {
		return reflect.ValueOf(typename(parent, f))
	}
	requireReadable(parent, f)
	v := e.lagged(parent, f.Name)
	switch {
	case !v.IsValid():
		return reflect.ValueOf(e.call(f.Name, f.args))
	case f.connection():
		return reflect.ValueOf(e.page(v, f))
	case v.IsZero() && !f.Definition.Type.NonNull:
		return reflect.Value{}
	}
	return v
}

func typename(v reflect.Value, f field) string {
	if content, ok := v.Interface().(Activity); ok {
		return "AgentActivity" + strings.ToUpper(content.Type[:1]) + content.Type[1:] + "Content"
	}
	return f.ObjectDefinition.Name
}

type fieldKey struct {
	owner reflect.Type
	name  string
}

var fieldIndexes sync.Map

// get finds a struct's field by its name in the schema.
func get(v reflect.Value, name string) reflect.Value {
	v = reflect.Indirect(v)
	key := fieldKey{v.Type(), name}
	index, ok := fieldIndexes.Load(key)
	if !ok {
		found, _ := v.Type().FieldByNameFunc(func(field string) bool { return strings.EqualFold(field, name) })
		index, _ = fieldIndexes.LoadOrStore(key, found.Index)
	}
	if path := index.([]int); len(path) > 0 {
		return v.FieldByIndex(path)
	}
	return reflect.Value{}
}

// decode gives arguments a type.
func decode[T any](value any) (typed T) {
	data, _ := json.Marshal(value)
	if json.Unmarshal(data, &typed) != nil {
		panic(badArgument)
	}
	return typed
}
