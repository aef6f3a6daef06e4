package setup

import "bureau/pkg/repo"

// askForSlack never fails: alerts can be set up later, and the closing checks say how.
func (in *interview) askForSlack() error {
	for in.firstRun && in.cfg.SlackWebhookURL == "" {
		webhook := in.form.secret("Slack webhook URL, for alerts (Enter skips)")
		if webhook == "" {
			break
		}
		in.cfg.SlackWebhookURL = webhook
		if err := repo.NewAlerts(in.cfg, "", "").CheckSlack(in.ctx); err != nil {
			in.form.say("  %v", err)
			in.cfg.SlackWebhookURL = ""
			continue
		}
		in.secrets["BUREAU_SLACK_WEBHOOK_URL"] = webhook.Reveal()
	}
	return nil
}
