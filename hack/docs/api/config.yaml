# Settings of crd-ref-docs, which writes docs/api.md with the template beside this file.
processor:
  # Every type of the API must be reached, however deep it lies.
  maxDepth: 20
  # Only the lists of kinds: "List$" would also drop every field of the type ResourceList.
  ignoreTypes: ['v1alpha1\.\w+List$']
  ignoreFields: ["TypeMeta$"]
render:
  kubernetesVersion: "1.34"
