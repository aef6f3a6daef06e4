package text

import (
	"fmt"
	"time"
)

// Duration is a length of time in its one most useful unit, rounded.
func Duration(d time.Duration) string {
	switch {
	case d >= 48*time.Hour:
		return fmt.Sprintf("%.0fd", d.Hours()/24)
	case d >= 2*time.Hour:
		return fmt.Sprintf("%.0fh", d.Hours())
	case d >= 2*time.Minute:
		return fmt.Sprintf("%.0fm", d.Minutes())
	}
	return fmt.Sprintf("%.0fs", max(d, 0).Seconds())
}

// Seconds is Duration for a number of seconds.
func Seconds(n float64) string { return Duration(time.Duration(n * float64(time.Second))) }
