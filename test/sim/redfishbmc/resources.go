package redfishbmc

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"text/template"
)

const chassisPath = rootPath + "/Chassis/Frame"

//go:embed fixtures
var files embed.FS

var fixtures = template.Must(template.New("").Funcs(template.FuncMap{"json": func(value any) (string, error) {
	text, err := json.Marshal(value)
	return string(text), err
}}).ParseFS(files, "fixtures/*.tmpl"))

// view is what a fixture is filled with.
type view struct {
	Path, ID, UUID, ETag, PowerState string
	// Main is set for the system that drives the chassis.
	Main, Resets, ActionInfo, EnvironmentMetrics bool
	ResetTypes, Systems                          []string
	Watts                                        *float64
}

func (b *BMC) resource(path string, faults Faults) Answer {
	missing := refusal(http.StatusNotFound, "ResourceMissingAtURI")
	if b.options.Recording != nil {
		body, err := fs.ReadFile(b.options.Recording, strings.TrimPrefix(path, "/")+"/index.json")
		if err != nil {
			return missing
		}
		return Answer{Body: string(body)}
	}
	name, data := b.fixture(path, faults)
	if name == "" {
		return missing
	}
	var body strings.Builder
	if err := fixtures.ExecuteTemplate(&body, name+".tmpl", data); err != nil {
		return Answer{http.StatusInternalServerError, err.Error()}
	}
	return Answer{Body: body.String()}
}

// fixture returns "" if there is nothing at the path.
func (b *BMC) fixture(path string, faults Faults) (string, view) {
	options := b.options
	b.mu.Lock()
	data := view{Path: path, ETag: etag, Watts: b.watts, EnvironmentMetrics: options.EnvironmentMetrics}
	b.mu.Unlock()
	systems := append(slices.Clone(options.Siblings), Sibling{ID: options.SystemID, Resets: true})

	switch {
	case path == rootPath:
		return "root", data
	case path == systemsPath:
		for _, system := range systems {
			data.Systems = append(data.Systems, systemsPath+"/"+system.ID)
		}
		return "systems", data
	case path == chassisPath:
		data.Systems = []string{systemsPath + "/" + options.SystemID}
		return "chassis", data
	case path == chassisPath+"/Power" && !options.EnvironmentMetrics:
		return "power", data
	case path == chassisPath+"/EnvironmentMetrics" && options.EnvironmentMetrics:
		return "metrics", data
	}

	for _, system := range systems {
		switch path {
		case systemsPath + "/" + system.ID + "/ResetActionInfo":
			data.ResetTypes = b.resetTypes(faults)
			return "actioninfo", data
		case systemsPath + "/" + system.ID:
			sum := sha256.Sum256([]byte(b.fingerprint + system.ID))
			data.UUID = fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
			data.ID, data.Resets, data.Main = system.ID, system.Resets, system.ID == options.SystemID
			data.ActionInfo, data.PowerState = options.Listing == ActionInfo, "On"
			if options.Listing == Inline {
				data.ResetTypes = b.resetTypes(faults)
			}
			if data.Main {
				if !options.Chassis.HasPower() {
					data.PowerState = "Off"
				}
				data.PowerState = cmp.Or(faults.PowerState, data.PowerState)
			}
			return "system", data
		}
	}
	return "", data
}
