// Package annotate patches some annotations of an object, whatever has become of the others.
package annotate

import (
	"context"
	"encoding/json"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Changes are annotations to set. One that is nil is removed.
type Changes map[string]*string

// Alter reports whether the changes make a difference to an object.
func (c Changes) Alter(object client.Object) bool {
	for key, wanted := range c {
		if value, has := object.GetAnnotations()[key]; has != (wanted != nil) || (has && value != *wanted) {
			return true
		}
	}
	return false
}

// Write makes the changes, and updates object. With a resourceVersion it conflicts with any change since.
func (c Changes) Write(ctx context.Context, writer client.Writer, object client.Object, resourceVersion string, options ...client.PatchOption) error {
	var patch struct {
		Metadata struct {
			ResourceVersion string  `json:"resourceVersion,omitempty"`
			Annotations     Changes `json:"annotations"`
		} `json:"metadata"`
	}
	patch.Metadata.ResourceVersion, patch.Metadata.Annotations = resourceVersion, c
	data, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	return writer.Patch(ctx, object, client.RawPatch(types.MergePatchType, data), options...)
}
