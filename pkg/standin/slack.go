package standin

import "bureau/pkg/standin/slacksim"

// Slack is the service of a World that UseSlack adds.
const Slack = "slack"

// UseSlack sends alerts to Slack as well, and gives its model.
func (w *World) UseSlack() *slacksim.Server {
	slack := &slacksim.Server{}
	w.Env = append(w.Env, "BUREAU_SLACK_WEBHOOK_URL="+w.serve(Slack, slack)+slacksim.Path)
	return slack
}
