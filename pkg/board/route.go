package board

import "bureau/pkg/ticket"

// routeStage is a stage in the page's picture of the route.
type routeStage struct{ Name, Tone string }

// route marks the stage that the ticket has reached. Only those before it, and a merge that happened, are green.
func route(c card) (stages []routeStage) {
	reached := c.reached()
	if c.entry.IsSplit() && reached != ticket.Spec { // its parts take the later stages
		return []routeStage{{"Spec", "good"}, {"Parts", choose(c.entry.State == ticket.Done, "good", "here")}}
	}
	tone := choose(reached == "", "idle", "good")
	for _, row := range ticket.Stages {
		switch {
		case row.Stage == ticket.Merge && c.Done:
			stages = append(stages, routeStage{row.Title, "good"})
		case row.Stage == reached:
			stages, tone = append(stages, routeStage{row.Title, choose(c.Done, "idle", "here")}), "idle"
		case row.State != "" && (row.Stage == ticket.Merge || c.entry.Shows(row.Stage)):
			stages = append(stages, routeStage{row.Title, tone})
		}
	}
	return stages
}
