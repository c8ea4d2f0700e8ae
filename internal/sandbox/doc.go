// Package sandbox stores, locks and supervises sandboxes.
//
// A Store holds each Sandbox in a folder. Store.Create and Sandbox.Start make the caller its supervisor, and return
// it Live; start.go reads from top to bottom as a start happens. Other processes reach a live one through its control
// socket, by Sandbox.Join, Hold and Stop.
//
// What a sandbox sees is package plan's to say, and an isolate.Backend's to enforce. Simulators and the like come in
// through Options.Rehearsal.
package sandbox
