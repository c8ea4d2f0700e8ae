// Package inside is the half of the Linux back end that runs in the namespaces: init, which raises the walls and
// starts every command. Package early hands over to it before the heavy packages initialise, so it imports little.
// Start at RunInit.
package inside
