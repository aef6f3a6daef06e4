package agent

import (
	"regexp"
	"strings"
	"time"
)

// resetTime reads when a limit lifts from a message such as "try again at Jan
// 5th, 2027 4:00 PM" or "resets 4pm (UTC)". It is zero if the message does not say.
func resetTime(message string, now time.Time) time.Time {
	match := regexp.MustCompile(`(?i)(?:try again at|resets) (?:(\w{3} \d+)(?:st|nd|rd|th)?,? (\d{4})?(?:at)? ?)?(\d+)(:\d\d)? ?([ap]m)(?: \((\S+)\))?`).FindStringSubmatch(message)
	if match == nil {
		return time.Time{}
	}
	day, year, hour, minutes, half, zone := match[1], match[2], match[3], match[4], match[5], match[6]
	if location, err := time.LoadLocation(zone); zone != "" && err == nil {
		now = now.In(location)
	}
	years, days := 0, 0 // how far ahead a time is meant that has already passed
	switch {
	case day == "":
		day, year, days = now.Format("Jan 2"), now.Format("2006"), 1
	case year == "":
		year, years = now.Format("2006"), 1
	}
	if minutes == "" {
		minutes = ":00"
	}
	at, err := time.ParseInLocation("Jan 2 2006 3:04PM", day+" "+year+" "+hour+minutes+strings.ToUpper(half), now.Location())
	if err != nil {
		return time.Time{}
	}
	// The message drops the seconds, so a time just passed is still today's.
	if now.Sub(at) > time.Hour {
		return at.AddDate(years, 0, days)
	}
	return at
}
