package schedule

import (
	"strconv"
	"strings"
	"time"

	"bureau/pkg/fault"

	"github.com/robfig/cron/v3"
)

// Parse gives the schedule of a cron expression or, without one, of an interval.
func Parse(every time.Duration, expr string) (cron.Schedule, error) {
	fields := strings.Fields(expr)
	if len(fields) > 0 && strings.Contains(fields[0], "TZ=") {
		if len(fields) == 1 { // the library would panic
			return nil, badCron(expr, "it has a zone but no times")
		}
		fields = fields[1:]
	}
	switch {
	case len(fields) == 0:
		return interval(every)
	case len(fields) == 2 && fields[0] == "@every": // the library turns 0 into a second
		every, err := time.ParseDuration(fields[1])
		if err != nil {
			return nil, badCron(expr, err.Error())
		}
		return interval(every)
	}
	words := strings.Fields(expr)
	if len(fields) == 5 {
		words[len(words)-1] = sundayAsZero(fields[4])
		if step, err := strconv.Atoi(strings.TrimPrefix(fields[0], "*/")); err == nil && step > 60 && fields[0][0] == '*' {
			return nil, fault.BadConfig.Errorf("%q would fire hourly, as a step cannot span hours: write \"@every %dm\"", expr, step)
		}
	}
	schedule, err := cron.ParseStandard(strings.Join(words, " "))
	if err != nil {
		return nil, badCron(expr, err.Error())
	}
	if schedule.Next(time.Now()).IsZero() {
		return nil, badCron(expr, "that date never comes")
	}
	return schedule, nil
}

func interval(every time.Duration) (cron.Schedule, error) {
	if every < time.Second {
		return nil, fault.BadConfig.Errorf("an interval of %s is too short: give one such as 30m", every)
	}
	return cron.Every(every), nil
}

func badCron(expr, why string) error {
	return fault.BadConfig.Errorf("bad cron expression %q (%s): write five fields, such as \"*/30 8-18 * * 1-5\"", expr, why)
}

// sundayAsZero rewrites the 7 that every crontab takes and the library refuses.
func sundayAsZero(weekdays string) string {
	days := strings.Split(weekdays, ",")
	for i, day := range days {
		if day == "7" || day == "7-7" {
			days[i] = "0"
		} else if from, ok := strings.CutSuffix(day, "-7"); ok {
			days[i] = from + "-6,0"
		}
	}
	return strings.Join(days, ",")
}

// timing is an interval or a calendar, and neither for a service.
type timing struct {
	every    time.Duration
	calendar calendar
}

// calendar lists the values of each field. Nil means any.
type calendar struct{ minutes, hours, days, months, weekdays []int }

// String is the calendar as a cron expression.
func (c calendar) String() string {
	return strings.Join([]string{list(c.minutes), list(c.hours), list(c.days), list(c.months), list(c.weekdays)}, " ")
}

func (j Job) timing() (timing, error) {
	if j.Serve {
		return timing{}, nil
	}
	schedule, err := Parse(j.Every, j.Cron)
	if err != nil {
		return timing{}, err
	}
	spec, isCalendar := schedule.(*cron.SpecSchedule)
	if !isCalendar {
		every := schedule.(cron.ConstantDelaySchedule).Delay
		if every%time.Minute != 0 {
			return timing{}, fault.BadConfig.Errorf("cannot schedule every %s: give whole minutes, or use --serve", every)
		}
		return timing{every: every}, nil
	}
	if spec.Location != time.Local {
		return timing{}, fault.BadConfig.Errorf("schedulers keep this machine's time: take the zone out of %q, or use --serve", j.Cron)
	}
	return timing{calendar: calendar{values(spec.Minute), values(spec.Hour), values(spec.Dom), values(spec.Month), values(spec.Dow)}}, nil
}

// values reads the library's bit set, whose top bit stands for a star.
func values(bits uint64) (list []int) {
	for value := 0; value < 60 && bits>>63 == 0; value++ {
		if bits>>value&1 == 1 {
			list = append(list, value)
		}
	}
	return list
}

// split divides a calendar that names both days and weekdays, since cron fires
// on either and other schedulers may want both.
func (c calendar) split() []calendar {
	if c.days == nil || c.weekdays == nil {
		return []calendar{c}
	}
	byDay, byWeekday := c, c
	byDay.weekdays, byWeekday.days = nil, nil
	return []calendar{byDay, byWeekday}
}

func list(values []int) string {
	if values == nil {
		return "*"
	}
	words := make([]string, len(values))
	for i, value := range values {
		words[i] = strconv.Itoa(value)
	}
	return strings.Join(words, ",")
}
