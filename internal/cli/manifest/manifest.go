// Package manifest prints objects as people keep them in git.
package manifest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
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

// batch is how many documents are encoded at once. An import may have a million, and encoding takes most of its time.
const batch = 256

// Print writes YAML documents, or one JSON List.
func Print(out io.Writer, format plugin.Format, documents iter.Seq[Document]) error {
	encode, before, between, after := Document.yaml, "", "---\n", ""
	if format != plugin.YAML {
		encode, before, between, after = Document.json, "{\n    \"apiVersion\": \"v1\",\n    \"items\": [\n", ",\n", "\n    ],\n    \"kind\": \"List\"\n}\n"
	}
	var pending []Document
	flush := func() error {
		texts, errs := make([][]byte, len(pending)), make([]error, len(pending))
		workqueue.ParallelizeUntil(context.Background(), goruntime.GOMAXPROCS(0), len(pending), func(i int) { texts[i], errs[i] = encode(pending[i]) })
		if err := cmp.Or(errs...); err != nil {
			return err
		}
		_, err := out.Write(append([]byte(before), bytes.Join(texts, []byte(between))...))
		pending, before = pending[:0], between
		return err
	}
	for document := range documents {
		if len(pending) == batch {
			if err := flush(); err != nil {
				return err
			}
		}
		pending = append(pending, document)
	}
	if err := flush(); err != nil {
		return err
	}
	_, err := io.WriteString(out, after)
	return err
}

func (d Document) json() ([]byte, error) {
	object, err := declared(d.Object)
	if err != nil {
		return nil, err
	}
	const indent = "        "
	text, err := json.MarshalIndent(object.Object, indent, "    ")
	return append([]byte(indent), text...), err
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
