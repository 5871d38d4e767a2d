{{- /* crd-ref-docs starts at "gvList". Its own templates sort all types by name and drop the CEL rules. */ -}}
{{- define "gvList" -}}
<!-- Written by make generate, from the types under api. Do not edit. -->

# API reference

Defaults are in the descriptions: the manager applies them, and the API server does not store them.
`kubectl explain powerhost.spec` shows the same text. [Concepts](concepts.md#kinds) says how the kinds fit together.

| Kind | apiVersion |
|---|---|
{{- range $group := . }}{{ range .SortedKinds }}
| {{ markdownRenderLocalLink . }} | `{{ $group.GroupVersionString }}` |
{{- end }}{{ end }}
{{- $written := dict }}
{{- range $group := . }}{{ range .SortedKinds }}
{{- template "section" dict "type" ($group.TypeForKind .) "group" $group "written" $written }}
{{- end }}{{ end }}
{{ end -}}

{{- /* A type, and then the types of its fields that have no section yet. */ -}}
{{- define "section" }}
{{- if not (hasKey .written .type.UID) }}
{{- $_ := set .written .type.UID true }}

{{ if .type.GVK }}##{{ else }}###{{ end }} {{ .type.Name }}
{{- /* The two groups have types of the same name. */}}
{{- if and (not .type.GVK) (contains "/controlplane/" .type.Package) }} (controlplane){{ end }}
{{- with .type.Doc }}

{{ template "prose" . }}
{{- end }}

| Field | Type | Limits | Description |
|---|---|---|---|
{{- range .type.Members }}{{ if not (and $.type.GVK (eq .Name "metadata")) }}
| `{{ .Name }}` | {{ template "type" .Type }} | {{ template "limits" . }} | {{ template "prose" .Doc }} |
{{- end }}{{ end }}
{{- with index .type.Markers "kubebuilder:validation:XValidation" }}

The API server refuses with these messages:
{{ range . }}
- {{ with .FieldPath }}`{{ trimPrefix "." . }}`: {{ end }}{{ template "prose" .Message }}
{{- end }}{{ end }}
{{- range .type.Members }}{{ if and .Type.Members (eq .Type.Package $.type.Package) }}
{{- with $.group.TypeForKind .Type.Name }}
{{- template "section" dict "type" . "group" $.group "written" $.written }}
{{- end }}{{ end }}{{ end }}
{{- end }}
{{- end -}}

{{- define "type" }}
{{- if eq .Name "ResourceList" }}map of Quantity
{{- else if .ValueType }}map of {{ template "type" .ValueType }}
{{- else if hasPrefix "[]" .String }}list of {{ template "type" .UnderlyingType }}
{{- else if .UnderlyingType }}{{ template "type" .UnderlyingType }}
{{- else if not .Package }}{{ markdownRenderTypeLink . }}
{{- else if not (contains "powerhost" .Package) }}[{{ .Name }}](https://pkg.go.dev/{{ .Package }}#{{ .Name }})
{{- else if .Members }}[{{ .Name }}](#{{ lower .Name }}{{ if contains "/controlplane/" .Package }}-controlplane{{ end }})
{{- else }}object
{{- end }}
{{- end -}}

{{- define "limits" }}
{{- $limits := list }}
{{- if has "Required: {}" .Validation }}{{ $limits = append $limits "**required**" }}{{ end }}
{{- range .Validation }}
{{- if hasPrefix "Enum: " . }}
{{- $limits = append $limits (printf "one of `%s`" (trimPrefix "Enum: " . | trimAll "[]" | replace " " "`, `")) }}
{{- else if not (hasSuffix "{}" .) }}
{{- $limits = append $limits (replace "|" "\\|" .) }}
{{- end }}
{{- end }}
{{- /* The rules of a type with fields are in its own section. */}}
{{- $inherited := list }}
{{- if .Type.Members }}{{ range index .Type.Markers "kubebuilder:validation:XValidation" }}{{ $inherited = append $inherited .Message }}{{ end }}{{ end }}
{{- range index .Markers "kubebuilder:validation:XValidation" }}
{{- if not (has .Message $inherited) }}
{{- $field := ternary "" (printf "`%s`: " (trimPrefix "." .FieldPath)) (empty .FieldPath) }}
{{- $limits = append $limits (print $field (replace "*" "\\*" .Message)) }}
{{- end }}
{{- end }}
{{- /* The markers come sorted by name, which puts each maximum before its minimum. */}}
{{- regexReplaceAll "Max(\\w+): (\\d+); Min(\\w+): (\\d+)" (join "; " $limits) "Min$3: $4; Max$1: $2" }}
{{- end -}}

{{- define "prose" }}
{{- regexReplaceAll "([*_$|\\[])" (regexReplaceAll "\\s+" (trim .) " ") "\\$1" | replace "<" "&lt;" }}
{{- end -}}
