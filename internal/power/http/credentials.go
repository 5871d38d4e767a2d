package http

import (
	"encoding/base64"
	"regexp"
	"strings"

	"golang.org/x/net/http/httpguts"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

var placeholder = regexp.MustCompile(`\$\((?:username|password|token)\)`)

// credentials hand the keys of a Secret to the requests. Only New changes them.
type credentials struct {
	kind       infrav1.HTTPAuthentication
	secretName string
	data       map[string][]byte
	// login is for Basic and Digest, and authorization is the header of Basic and Bearer.
	login         power.Login
	authorization string
	// used holds each value that some request sends, to keep it out of messages.
	used []string
}

func newCredentials(config Config) (*credentials, error) {
	c := &credentials{kind: config.Spec.Authentication, secretName: config.SecretName, data: config.Secret}
	if (c.kind == "") != (c.secretName == "") {
		return nil, invalidf("authentication", "and credentialsRef go together. Set both, or neither.")
	}
	switch c.kind {
	case "", infrav1.AuthenticationPlaceholders:
	case infrav1.AuthenticationBasic, infrav1.AuthenticationDigest:
		var err error
		if c.login, err = power.ParseLogin(c.secretName, c.data); err != nil {
			return nil, err
		}
		c.used = append(c.used, c.login.Username, c.login.Password)
		if c.kind == infrav1.AuthenticationDigest {
			break
		}
		if strings.Contains(c.login.Username, ":") {
			return nil, c.invalid("username", "has a colon, which Basic authentication cannot send")
		}
		encoded := base64.StdEncoding.EncodeToString([]byte(c.login.Username + ":" + c.login.Password))
		c.authorization, c.used = "Basic "+encoded, append(c.used, encoded)
	case infrav1.AuthenticationBearer:
		var err error
		if c.authorization, err = c.fill("Bearer $(token)", c.forHeader); err != nil {
			return nil, err
		}
	default:
		return nil, invalidf("authentication", "is not Basic, Digest, Bearer or Placeholders. Correct it.")
	}
	return c, nil
}

// fill replaces placeholders in one pass, so that a value that looks like one stays text.
func (c *credentials) fill(text string, escape func(key, value string) (string, error)) (string, error) {
	var filled strings.Builder
	end := 0
	for _, at := range placeholder.FindAllStringIndex(text, -1) {
		key := strings.Trim(text[at[0]:at[1]], "$()")
		value, err := c.value(key)
		if err != nil {
			return "", err
		}
		if value, err = escape(key, value); err != nil {
			return "", err
		}
		filled.WriteString(text[end:at[0]] + value)
		end = at[1]
	}
	return filled.String() + text[end:], nil
}

func (c *credentials) value(key string) (string, error) {
	value, err := power.SecretText(c.secretName, c.data, key)
	if err != nil {
		return "", err
	}
	if key != "password" {
		value = strings.TrimSpace(value)
	}
	if key == "token" && value == "" {
		return "", c.invalid(key, "is empty")
	}
	c.used = append(c.used, value)
	return value, nil
}

// forHeader can only refuse, since a header has no escapes.
func (c *credentials) forHeader(key, value string) (string, error) {
	if !httpguts.ValidHeaderFieldValue(value) {
		return "", c.invalid(key, "has a control character, which a header cannot carry")
	}
	return value, nil
}

func (c *credentials) invalid(key, cause string) *power.Fault {
	return power.Faultf(infrav1.SecretInvalidReason, "The key %q of Secret %s %s. Correct it.", key, c.secretName, cause)
}
