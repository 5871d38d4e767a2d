package join

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strings"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join/userdata"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// standIns fill the variables while there is no host.
var standIns = userdata.Variables{HostName: "host-name.powerhost.invalid", Address: "address.powerhost.invalid"}

// Data is bootstrap data that can be run. It never prints its content.
type Data struct {
	// read holds the content where not even reflection finds it.
	read         func(userdata.Variables) (userdata.Config, error)
	fingerprint  string
	needsAddress bool
}

// Parse reads the keys of a bootstrap data Secret. Its error is a *power.Fault.
func Parse(secretData map[string][]byte) (*Data, error) {
	switch strings.TrimSpace(string(secretData["format"])) {
	case "", "cloud-config":
	case "ignition":
		return nil, refusal("its format is Ignition, which runs only at a first boot. Set the bootstrap configuration's format to cloud-config")
	default:
		return nil, refusal(`its format is unknown. Set the key "format" of its Secret to cloud-config`)
	}
	raw := slices.Clone(secretData["value"])
	read := func(variables userdata.Variables) (userdata.Config, error) {
		config, err := userdata.Read(raw, variables)
		if err != nil {
			return userdata.Config{}, refusal(err.Error())
		}
		return config, nil
	}
	config, err := read(standIns)
	if err != nil {
		return nil, err
	}
	data := &Data{read: read, fingerprint: fingerprint(config)}
	elsewhere, err := read(userdata.Variables{HostName: standIns.HostName, Address: "192.0.2.1"})
	if err != nil {
		return nil, err
	}
	data.needsAddress = fingerprint(elsewhere) != data.fingerprint
	return data, nil
}

func refusal(why string) error {
	return power.Faultf(infrav1.BootstrapDataRefusedReason, "The bootstrap data is refused: %s.", why)
}

// Fingerprint is a hash of what the data does to a host, apart from its tokens and its Machine's name.
func (d *Data) Fingerprint() string { return d.fingerprint }

// Format implements fmt.Formatter, for every verb.
func (d Data) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "bootstrap data "+d.fingerprint) }

// fingerprint is kept in records: if its result changes, every host is joined again.
func fingerprint(config userdata.Config) string {
	hash := sha256.New()
	add := func(kind, path, text string) {
		text, _ = userdata.WithoutTokens(path, text)
		fmt.Fprintf(hash, "%s %d:%s %d:%s\n", kind, len(path), path, len(text), text)
	}
	for _, command := range config.BootCmd {
		add("bootcmd", "", command)
	}
	for _, file := range config.Files {
		add(fmt.Sprintf("file %s %o %t %t", file.Owner, file.Mode, file.Append, file.Defer), file.Path, file.Content)
	}
	for _, command := range config.RunCmd {
		add("runcmd", "", userdata.WithoutMachineName(command))
	}
	add("script", "", config.Script)
	return hex.EncodeToString(hash.Sum(nil))
}
