// Package gateway is a sandbox's only way to the network. It answers DNS, and decides, journals and carries
// every connection.
//
// Make one with New, hand it the sandbox's sockets (ServeDNS, ServeDNSStream, ServeTCP), and Close it
// before the journal. Before the agent starts, put Placeholders in its environment and, if NeedsCA, have it trust CA.
//
// A connection is spliced unless a rule, a secret or Config.Inspect needs its HTTP. A request then passes, in order:
//
//	rules → approval and cap → journal → MCP filter → Config.Wrap → Config.Backend, or secrets and the real host
//
// So middleware and backends see only admitted requests, with placeholders, and replies without real values.
//
// On a live gateway, Pending, Approve, Deny and Allow are a person's controls, and Denials sums up what
// was refused. ServeStdio filters a stdio MCP server.
package gateway
