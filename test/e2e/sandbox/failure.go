//go:build e2e && linux

package sandbox

import "regexp"

// gomegaFailure is a place in the code alone on its line, and the start of the message under it.
var gomegaFailure = regexp.MustCompile(`(?m)^ +\w+\.go:\d+: \n(?: {8}.*\n){1,30}`)

// firstFailure finds in a test's output what it failed on, which is otherwise lost among the lines of the other sandboxes.
func firstFailure(output string) string {
	return gomegaFailure.FindString(output)
}
