// Package helper has the Sandpit binary do a job inside a sandbox, with the agent's view and rights
// and no more. Start is the supervisor's end, and Serve the end inside.
//
// The agent can disturb a helper, so all that comes back is bounded, and is only the agent's word.
package helper
