schema: schema/schema.graphql
operations: [operations.graphql]
generated: generated.go
package: linear
bindings:
  DateTime: {type: time.Time}
  DateTimeOrDuration: {type: time.Time}
  JSONObject: {type: any}
  # Linear adds values to its enums.
  AgentActivitySignal: {type: string}
  IssueRelationType: {type: string}
  AgentSessionStatus: {type: string}
  # Small objects that many operations share decode straight into their types.
  User: {type: bureau/pkg/ticket.Person}
  Project: {type: bureau/pkg/ticket.Project}
  WorkflowState: {type: bureau/pkg/linear.State}
  IssueLabel: {type: bureau/pkg/linear.labelRow}
  GitAutomationState: {type: bureau/pkg/linear.automationRow}
  IssueStateSpanConnection: {type: bureau/pkg/linear.visits}
  PageInfo: {type: bureau/pkg/linear.pageInfo}
  AgentActivityContent: {type: bureau/pkg/linear.content}
