// Package manifest prints objects as people keep them in git.
package manifest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	goruntime "runtime"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/workqueue"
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
	if format != plugin.YAML {
		return printList(out, format, documents)
	}
	// An import may have hundreds of thousands, and encoding takes most of its time.
	texts, errs := make([][]byte, len(documents)), make([]error, len(documents))
	workqueue.ParallelizeUntil(context.Background(), goruntime.GOMAXPROCS(0), len(documents), func(i int) {
		texts[i], errs[i] = documents[i].yaml()
	})
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	_, err := out.Write(bytes.Join(texts, []byte("---\n")))
	return err
}

func printList(out io.Writer, format plugin.Format, documents []Document) error {
	list := &unstructured.UnstructuredList{}
	list.SetAPIVersion("v1")
	list.SetKind("List")
	for _, document := range documents {
		object, err := declared(document.Object)
		if err != nil {
			return err
		}
		list.Items = append(list.Items, *object)
	}
	return plugin.Encode(out, format, list)
}

func (d Document) yaml() ([]byte, error) {
	object, err := declared(d.Object)
	if err != nil {
		return nil, err
	}
	var comment []byte
	for _, line := range strings.FieldsFunc(d.Comment, breaksLine) {
		comment = fmt.Appendf(comment, "# %s\n", strings.ToValidUTF8(line, "?"))
	}
	// This is kubectl's encoder, without its detour through JSON.
	text, err := yaml.Marshal(object.Object)
	return slices.Concat(comment, text), err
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
