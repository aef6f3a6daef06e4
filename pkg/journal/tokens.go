package journal

// Tokens counts what a model has read and written.
type Tokens struct {
	Input  int `json:"input_tokens"`
	Cached int `json:"cached_tokens"` // the part of Input that came from the model's cache
	Output int `json:"output_tokens"`
}

// Add adds more to t.
func (t *Tokens) Add(more Tokens) {
	t.Input += more.Input
	t.Cached += more.Cached
	t.Output += more.Output
}
