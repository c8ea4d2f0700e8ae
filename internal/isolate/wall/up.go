//go:build !breach

package wall

// Up reports whether a wall is to be raised. In a released binary all are.
func Up(Wall) bool { return true }

// BreachEnv is what init's environment needs to agree with Up.
func BreachEnv() []string { return nil }
