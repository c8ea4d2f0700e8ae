// Sandpit runs a command behind walls, stages what it writes and logs what it reaches.
package main
