// Package sim runs simulators: stateful stand-ins for an API, each a folder with a sim.yaml.
//
// Load a Simulator once. It never changes, so any number of sandboxes may share it:
//
//	shop, err := sim.Load("sims/shop")     // further arguments override its seed
//	state := shop.NewState(hooks)          // copies nothing; or OpenState, to keep it in a file
//	err = state.Arrange(setup)             // a scenario's records, clock and faults
//	result := state.Call(ctx, "refund_order", args)
//	changes := state.Changes()             // records added, changed and removed
//
// A state's file is only ever appended to, so a snapshot or a fork is a copy of it, and ReadState
// can show it while another process has it open. Hooks see every call, to journal or refuse it, and
// may alter results and descriptions. Simulator.Hash names the content.
//
// Package serve puts a State behind REST and MCP, and drift compares a simulator with production.
// Package infer writes one: openapi reads a document into the terms of api, draft guesses tools from
// that, and learn tries guesses against recordings. Packages query, schema, template, timestamp and
// naming are the parts that these share.
package sim
