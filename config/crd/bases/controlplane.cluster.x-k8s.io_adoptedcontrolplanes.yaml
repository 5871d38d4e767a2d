---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
  name: adoptedcontrolplanes.controlplane.cluster.x-k8s.io
spec:
  group: controlplane.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: AdoptedControlPlane
    listKind: AdoptedControlPlaneList
    plural: adoptedcontrolplanes
    shortNames:
    - acp
    singular: adoptedcontrolplane
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels['cluster\.x-k8s\.io/cluster-name']
      name: Cluster
      type: string
    - jsonPath: .spec.source
      name: Source
      type: string
    - jsonPath: .status.conditions[?(@.type=="Available")].status
      name: Available
      type: string
    - jsonPath: .status.conditions[?(@.type=="Available")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.controlPlaneEndpoint.host
      name: Endpoint
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Available")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          AdoptedControlPlane stands for a control plane that Cluster API did not
          build. It maintains the cluster's kubeconfig Secret and endpoint, and never
          changes the control plane itself.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: spec says which cluster is adopted.
            properties:
              controlPlaneEndpoint:
                description: |-
                  controlPlaneEndpoint is the address of the cluster's API server. The
                  provider keeps it equal to that of the source, for Cluster API to read.
                minProperties: 1
                properties:
                  host:
                    description: host is the hostname on which the API server is serving.
                    maxLength: 512
                    minLength: 1
                    type: string
                  port:
                    description: port is the port on which the API server is serving.
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                type: object
              kubeconfigRef:
                description: |-
                  kubeconfigRef names the kubeconfig of source Secret. It must hold its
                  credentials itself: no exec plugin, and no path of a file.
                properties:
                  key:
                    description: key is the key that holds the kubeconfig. The default
                      is "value".
                    maxLength: 253
                    minLength: 1
                    type: string
                  name:
                    description: name is the name of the Secret.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              source:
                description: |-
                  source is Local or Secret.
                  Local: the cluster that the provider runs in, with a short-lived token that
                  the provider renews. The namespace must have the label
                  powerhost.cluster.x-k8s.io/adopt-local-cluster=true.
                  Secret: the cluster of the kubeconfig in kubeconfigRef.
                enum:
                - Local
                - Secret
                type: string
            required:
            - source
            type: object
            x-kubernetes-validations:
            - fieldPath: .kubeconfigRef
              message: source Secret needs it
              reason: FieldValueRequired
              rule: self.source != 'Secret' || has(self.kubeconfigRef)
            - fieldPath: .kubeconfigRef
              message: only source Secret reads it
              reason: FieldValueForbidden
              rule: self.source == 'Secret' || !has(self.kubeconfigRef)
          status:
            description: status is what was last observed.
            properties:
              conditions:
                description: |-
                  conditions are Available (the cluster answers, and its kubeconfig Secret is
                  current) and Paused.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              externalManagedControlPlane:
                description: |-
                  externalManagedControlPlane is always true. It has Cluster API drain Nodes
                  although the cluster has no control-plane Machines.
                type: boolean
              initialization:
                description: initialization says whether the cluster has ever been
                  reached.
                properties:
                  controlPlaneInitialized:
                    description: controlPlaneInitialized is true once the cluster
                      has been reached. It never goes back.
                    type: boolean
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
