package life

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"bureau/pkg/ticket"
)

// event is one row of a table: something that can happen in a week.
type event struct {
	name    string
	weight  int      // its share of the draws; for a setting, its chance in 100
	choices []string // a step takes one, which do gets
	// when picks the ticket that it happens to. If it is nil, the event needs none.
	when   func(*week, *job) bool
	do     func(w *week, j *job, choice string)
	timing timing

	// Of a setting.
	brings []*event // are drawn only in weeks that have it
	files  *event   // files those weeks' parents
}

// timing says when an event can happen.
type timing int

const (
	anyTime      timing = iota // a person's act: between ticks, or while an agent works
	betweenTicks               // also any event that runs ticks of its own
	beforeWork                 // between ticks, and of interest only if agents run after it
	midRun                     // only while an agent works; it may block, and start ticks
	midRunOnShortClaim
)

// step is an event with all of its chances drawn.
type step struct {
	id     int // its place in the whole plan, from 1
	event  *event
	choice string
	pick   int          // it happens to the newest ticket that suits it, after passing over so many
	during ticket.Stage // if set, the step is a tick, and the event happens while this stage's agent works
}

type plan []step

func (p plan) only(ids []int) plan {
	return slices.DeleteFunc(slices.Clone(p), func(s step) bool { return !slices.Contains(ids, s.id) })
}

const (
	rounds   = 6 // of a few events and a tick
	maxFiled = 4 // tickets; most of a week's cost is their agent runs
)

// draw makes a seed's plan. It looks at no world, so a seed always gives the same one.
func draw(seed int) (p plan) {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	add := func(e *event, during ticket.Stage) {
		s := step{id: len(p) + 1, event: e, pick: max(random.IntN(6)-3, 0), during: during}
		if len(e.choices) > 0 {
			s.choice = e.choices[random.IntN(len(e.choices))]
		}
		p = append(p, s)
	}
	filed, events := 0, slices.Concat(linearEvents, gitHubEvents, agentEvents, troubleEvents)
	var parents []*event
	hasNewParent := false
	file := func() {
		filed++
		isParent := len(parents) > 0 && (filed == 1 || random.IntN(3) == 0)
		switch {
		case filed > maxFiled:
		case isParent && filed < maxFiled:
			add(parents[random.IntN(len(parents))], "")
			filed++ // it has two parts
			hasNewParent = true
		default:
			add(filing, "")
		}
	}
	for _, setting := range settings {
		if random.IntN(100) < setting.weight {
			add(setting, "")
			events = append(events, setting.brings...)
			if setting.files != nil {
				parents = append(parents, setting.files)
			}
		}
	}
	for range rounds {
		// Most of what people do needs a pull request that is still open.
		if filed == 0 || (filed < maxFiled && p[len(p)-1].event != slowTick) {
			file()
			add(slowTick, "")
		}
		for range 1 + random.IntN(3) {
			e := weighted(random, events)
			if hasNewParent { // its parts are soon done
				e, hasNewParent = weighted(random, familyEvents), false
			}
			if slices.Contains(triggerEvents, e) {
				filed++ // bureau may file one for it
			}
			interrupts := e.timing == anyTime && random.IntN(4) == 0
			switch {
			case interrupts, e.timing >= midRun:
				file()
				add(e, []ticket.Stage{ticket.Build, ticket.Build, ticket.CodeReview}[random.IntN(3)])
			case e.timing == beforeWork:
				add(e, "")
				file()
			default:
				add(e, "")
			}
		}
		add(weighted(random, tickEvents), "")
	}
	return p
}

func weighted(random *rand.Rand, events []*event) *event {
	var lots []*event
	for _, e := range events {
		lots = append(lots, slices.Repeat([]*event{e}, e.weight)...)
	}
	return lots[random.IntN(len(lots))]
}

func TestASeedAlwaysGivesTheSamePlan(t *testing.T) {
	if first, again := draw(7), draw(7); !reflect.DeepEqual(first, again) {
		t.Error("seed 7 gave two plans")
	}
	if reflect.DeepEqual(draw(7), draw(8)) {
		t.Error("seeds 7 and 8 gave one plan")
	}
}

func TestTwoHundredSeedsDrawEveryEvent(t *testing.T) {
	drawn := map[*event]bool{}
	for seed := range 200 {
		for _, s := range draw(seed + 1) {
			drawn[s.event] = true
		}
	}
	for _, e := range slices.Concat(settings, linearEvents, gitHubEvents, agentEvents, troubleEvents, tickEvents, familyEvents, findingEvents, triggerEvents) {
		if !drawn[e] {
			t.Errorf("never drawn: %s", e.name)
		}
	}
}
