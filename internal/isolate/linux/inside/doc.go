// Package inside is the half of the Linux back end that runs in the namespaces: init, which raises the walls and
// starts every command. It takes over before the heavy packages initialise, so it imports little.
// Start at RunInit.
package inside
