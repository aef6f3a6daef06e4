package fault

// Outage is trouble that every ticket would meet, so no ticket is to blame. It
// raises one alert, and no other with the same Key until that one is cleared.
type Outage struct {
	Err    error
	Key    string
	Remedy string

	Reported bool // another repository raises the alert
}

func (o *Outage) Error() string { return o.Err.Error() }
func (o *Outage) Unwrap() error { return o.Err }
