// Package flags keeps the moments of conversations that a team's people flag, and turns them into tests.
// Start at Store.
package flags
