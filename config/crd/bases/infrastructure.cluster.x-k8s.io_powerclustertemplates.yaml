---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
  name: powerclustertemplates.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: PowerClusterTemplate
    listKind: PowerClusterTemplateList
    plural: powerclustertemplates
    shortNames:
    - pct
    singular: powerclustertemplate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: PowerClusterTemplate is the infrastructure template of a ClusterClass.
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
            description: spec holds the template.
            properties:
              template:
                description: template is copied into each PowerCluster.
                properties:
                  metadata:
                    description: metadata holds the labels and annotations of each
                      PowerCluster.
                    minProperties: 1
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: |-
                          annotations is an unstructured key value map stored with a resource that may be
                          set by external tools to store and retrieve arbitrary metadata. They are not
                          queryable and should be preserved when modifying objects.
                          More info: http://kubernetes.io/docs/user-guide/annotations
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: |-
                          labels is a map of string keys and values that can be used to organize and categorize
                          (scope and select) objects. May match selectors of replication controllers
                          and services.
                          More info: http://kubernetes.io/docs/user-guide/labels
                        type: object
                    type: object
                  spec:
                    description: spec holds the settings of each PowerCluster.
                    properties:
                      controlPlaneEndpoint:
                        description: |-
                          controlPlaneEndpoint is the address of the cluster's API server. Leave it
                          out with an AdoptedControlPlane, which finds it by itself.
                        minProperties: 1
                        properties:
                          host:
                            description: host is the hostname on which the API server
                              is serving.
                            maxLength: 512
                            minLength: 1
                            type: string
                          port:
                            description: port is the port on which the API server
                              is serving.
                            format: int32
                            maximum: 65535
                            minimum: 1
                            type: integer
                        type: object
                        x-kubernetes-validations:
                        - message: needs both host and port
                          rule: has(self.host) && has(self.port)
                      minAwakeHosts:
                        description: |-
                          minAwakeHosts is the fewest replicas of all the cluster's pools with scaling
                          Policy together. They are raised to it, as far as they have hosts. The default is 0.
                        format: int32
                        minimum: 0
                        type: integer
                      price:
                        description: price is what kubectl powerhost report values
                          the energy saved at, that of past months too.
                        properties:
                          currency:
                            description: currency is shown after each amount, such
                              as EUR.
                            maxLength: 16
                            type: string
                          perKilowattHour:
                            anyOf:
                            - type: integer
                            - type: string
                            description: perKilowattHour is an amount of money, in
                              quotes, such as "0.30".
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a price, from 0 to 1G
                              rule: quantity(string(self)).compareTo(quantity('0'))
                                >= 0 && quantity(string(self)).compareTo(quantity('1G'))
                                <= 0
                        required:
                        - perKilowattHour
                        type: object
                      wakesPerMinute:
                        description: |-
                          wakesPerMinute limits inrush current: the cluster's hosts are woken evenly
                          spaced, no more than this many a minute. The default is no limit.
                        format: int32
                        minimum: 1
                        type: integer
                    type: object
                type: object
            required:
            - template
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
