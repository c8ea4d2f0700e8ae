// Package conversations holds those that a team's people have with its agents on the Try page. Each is a Session,
// which is its holder's alone and ends with the server. Start at Manager.
package conversations
