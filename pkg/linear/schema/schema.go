// Package schema holds the part of Linear's GraphQL schema that bureau uses.
package schema

import _ "embed"

// SDL is the schema's text.
//
//go:embed schema.graphql
var SDL string
