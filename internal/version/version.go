// Package version says which build of the provider this is.
package version

import "runtime/debug"

// version is set by the linker in a release build.
var version string

// Get returns the release, the module version of a "go install", or "devel".
func Get() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
