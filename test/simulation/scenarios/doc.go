// Package scenarios tests one behaviour at a time in the simulation, with production timeouts.
// Each test also ends under the checker, and with the deletion of its namespace.
package scenarios
