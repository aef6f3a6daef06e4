package board

import (
	"context"
	"maps"
	"sync"
	"time"
)

const (
	maxCached   = 32
	readTimeout = 15 * time.Second
	retryAfter  = 30 * time.Second
)

// cache shares slow reads among viewers, so that ten open tabs cost what one does.
type cache struct {
	mu    sync.Mutex
	reads map[string]*cachedRead
}

type cachedRead struct {
	result  func() (any, error)
	expires time.Time // zero while it runs
}

// cached calls load at most once in ttl for a key. A failure is kept too, but not for long.
func cached[T any](b *Board, key string, ttl time.Duration, load func(context.Context) (T, error)) (T, error) {
	c := &b.cache
	c.mu.Lock()
	maps.DeleteFunc(c.reads, func(_ string, r *cachedRead) bool { return !r.expires.IsZero() && time.Now().After(r.expires) })
	r := c.reads[key]
	if r == nil {
		if c.reads == nil || len(c.reads) >= maxCached {
			c.reads = map[string]*cachedRead{}
		}
		r = &cachedRead{}
		r.result = sync.OnceValues(func() (any, error) {
			ctx, cancel := context.WithTimeout(b.ctx, readTimeout)
			defer cancel()
			value, err := load(ctx)
			if err != nil {
				ttl = min(ttl, retryAfter)
			}
			c.mu.Lock()
			defer c.mu.Unlock()
			r.expires = time.Now().Add(ttl)
			return value, err
		})
		c.reads[key] = r
	}
	c.mu.Unlock()
	value, err := r.result()
	return value.(T), err
}
