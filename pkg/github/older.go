package github

import (
	"errors"
	"strings"

	"github.com/cli/go-gh/v2/pkg/api"
)

// newerFields are what older Enterprise Servers lack, where one unknown field fails the whole query.
var newerFields = []struct{ name, asked, instead string }{
	{"mergeQueueEntry", queueFields, ""}, // such a server has no merge queue
	{"fullDatabaseId", commentID, "databaseId"},
}

// commentID holds 64 bits. GitHub is retiring databaseId, which promises only 32.
const commentID = `databaseId: fullDatabaseId`

// fitToServer rewrites a query for the fields that the server is known to lack.
func (c *Client) fitToServer(query string) string {
	for _, field := range newerFields {
		if _, lacks := c.lacking.Load(field.name); lacks {
			query = strings.ReplaceAll(query, field.asked, field.instead)
		}
	}
	return query
}

// noteLacking remembers which of newerFields err calls unknown.
func (c *Client) noteLacking(err error) {
	for _, field := range newerFields {
		if says(err, strings.ToLower("field '"+field.name+"' doesn't exist")) {
			c.lacking.Store(field.name, true)
		}
	}
}

func isUnknownField(err error) bool {
	_, isGraphQL := errors.AsType[*api.GraphQLError](err)
	return isGraphQL && says(err, "' doesn't exist")
}
