// Package web is the pages of `sandpit serve`. They are drawn on the server, from package page.
//
// A page is a row in routes_linux.go and a method of Site that turns a request into a reply. By then the
// visitor is signed in with the row's role, and a POST has passed the checks in safe_linux.go.
// An error from package refusal is shown to the visitor; any other goes to the log.
package web
