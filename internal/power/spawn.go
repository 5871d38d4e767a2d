package power

import "context"

type spawnerKey struct{}

// WithSpawner has the calls under ctx started by spawner, and not by a go statement.
// Calls that start together race for their Line, and a simulation must decide that race.
func WithSpawner(ctx context.Context, spawner func(call func())) context.Context {
	return context.WithValue(ctx, spawnerKey{}, spawner)
}

func spawn(ctx context.Context, call func()) {
	if spawner, found := ctx.Value(spawnerKey{}).(func(func())); found {
		spawner(call)
	} else {
		go call()
	}
}
