// Package postgres gives each sandbox a throwaway database in a real PostgreSQL, which runs inside walls
// of its own. Start at Server.Open. A seed is loaded once into a template, and each Database is a clone.
//
// Only statements written here run as a superuser. A seed, a saved database and the agent never do.
package postgres
