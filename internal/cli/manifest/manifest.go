// Package manifest prints objects as people keep them in git.
package manifest

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
)

// Document is an object, and what its reader should know.
type Document struct {
	// Comment goes above the object in YAML. JSON has no place for it.
	Comment string
	Object  client.Object
}

// Print writes YAML documents, or one JSON List. It writes all or nothing.
func Print(out io.Writer, format plugin.Format, documents []Document) error {
	var text bytes.Buffer
	list := &unstructured.UnstructuredList{}
	list.SetAPIVersion("v1")
	list.SetKind("List")
	for i, document := range documents {
		object, err := declared(document.Object)
		if err != nil {
			return err
		}
		list.Items = append(list.Items, *object)
		if format != plugin.YAML {
			continue
		}
		if i > 0 {
			text.WriteString("---\n")
		}
		for _, line := range strings.FieldsFunc(document.Comment, breaksLine) {
			fmt.Fprintf(&text, "# %s\n", strings.ToValidUTF8(line, "?"))
		}
		if err := plugin.Encode(&text, format, object); err != nil {
			return err
		}
	}
	if format != plugin.YAML {
		return plugin.Encode(out, format, list)
	}
	_, err := text.WriteTo(out)
	return err
}

// breaksLine is true of all that could end a YAML comment, or is not allowed in one.
func breaksLine(r rune) bool { return !unicode.IsPrint(r) }

// declared returns an object with its kind, and without status.
func declared(object client.Object) (*unstructured.Unstructured, error) {
	kind, err := apiutil.GVKForObject(object, plugin.Scheme)
	if err != nil {
		return nil, err
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return nil, fmt.Errorf("printing %s %s: %w", kind.Kind, object.GetName(), err)
	}
	result := &unstructured.Unstructured{Object: content}
	result.SetGroupVersionKind(kind)
	unstructured.RemoveNestedField(content, "status")
	return result, nil
}
