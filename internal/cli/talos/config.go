package talos

import (
	"encoding/base64"
	"errors"
	"slices"
	"time"

	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/yaml"
)

// The roles that may shut a host down.
const (
	operatorRole = "os:operator"
	adminRole    = "os:admin"
)

// CheckConfig returns the end of a talosconfig's certificate, which is zero if it logs in some other way.
// Its error says why the job would fail with it, and quotes nothing of it.
func CheckConfig(secretData map[string][]byte) (expiry time.Time, err error) {
	var config struct {
		Context  string `json:"context"`
		Contexts map[string]struct {
			Target    string   `json:"target"`
			Endpoints []string `json:"endpoints"`
			Crt       string   `json:"crt"`
		} `json:"contexts"`
	}
	text, found := secretData[SecretName]
	if !found {
		return time.Time{}, errors.New(`it has no key "` + SecretName + `"`)
	}
	unreadable := yaml.Unmarshal(text, &config) != nil
	current, found := config.Contexts[config.Context]
	switch {
	case unreadable || !found:
		return time.Time{}, errors.New("it is not a talosconfig with a current context")
	case len(current.Endpoints) == 0 && current.Target == "":
		return time.Time{}, errors.New("its context has no endpoints")
	case current.Crt == "":
		return time.Time{}, nil
	}
	pem, _ := base64.StdEncoding.DecodeString(current.Crt)
	chain, err := cert.ParseCertsPEM(pem)
	if err != nil {
		return time.Time{}, errors.New("its certificate cannot be read")
	}
	if roles := chain[0].Subject.Organization; !slices.Contains(roles, operatorRole) && !slices.Contains(roles, adminRole) {
		return time.Time{}, errors.New("its certificate has neither the role " + operatorRole + " nor " + adminRole)
	}
	return chain[0].NotAfter, nil
}
