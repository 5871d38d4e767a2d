package main

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	imageLine       = regexp.MustCompile(`(?m)^( +)image: controller:latest$`)
	hostNetworkLine = regexp.MustCompile(`(?m)^( +)hostNetwork: true$`)
)

// hostNetworkVariable is roundabout because "clusterctl init list-images" and "generate provider --describe"
// decode the Deployment without substituting, and fail on a string where a boolean belongs. The empty substring
// in the key hides the field from them, and the merge key leaves them the default.
const hostNetworkVariable = `${1}# The second line overrides the first once clusterctl has substituted it.
${1}<<: {hostNetwork: true}
${1}hostNetwork$${POWERHOST_HOST_NETWORK:0:0}: $${POWERHOST_HOST_NETWORK:=true}`

// components returns infrastructure-components.yaml.
func components(source, image string) ([]byte, error) {
	rendered, err := kustomizeToYAML(source, providerKustomization)
	if err != nil {
		return nil, err
	}
	// A dollar sign in a CRD's description or pattern is not clusterctl's to substitute.
	text := strings.NewReplacer("$$", "$$$$", "${", "$${").Replace(string(rendered))
	if text, err = replaceOnce(text, imageLine, "${1}image: "+image); err != nil {
		return nil, err
	}
	if text, err = replaceOnce(text, hostNetworkLine, hostNetworkVariable); err != nil {
		return nil, err
	}
	return []byte(text), nil
}

func replaceOnce(text string, line *regexp.Regexp, replacement string) (string, error) {
	if found := len(line.FindAllStringIndex(text, -1)); found != 1 {
		return "", fmt.Errorf("%s has %d lines that match %s, want one", providerKustomization, found, line)
	}
	return line.ReplaceAllString(text, replacement), nil
}
