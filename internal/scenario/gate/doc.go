// Package gate runs a whole suite on one machine, or one shard of it, and stores the run with its verdict.
//
//	plan, err := testplan.New(suite, testplan.Selection{}) // every trial, by index; nothing has run
//	run, err := gate.Run(ctx, store, plan, gate.Options{Host: host})
//
// It audits the suite, has package trial run each trial, and package verdict conclude. Run needs Linux.
package gate
