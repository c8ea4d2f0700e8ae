// Package attach keeps a detached command's terminal, and lets a user's terminal join and leave it. The supervisor
// starts at Listen, and the user at Join. An attached terminal gets the command's output as it is: the emulator
// is there to redraw the screen for one that joins, and to answer the command's questions while none has.
package attach
