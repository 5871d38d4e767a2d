---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
    clusterctl.cluster.x-k8s.io/move: ""
  name: powerhostarchives.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: PowerHostArchive
    listKind: PowerHostArchiveList
    plural: powerhostarchives
    shortNames:
    - pha
    singular: powerhostarchive
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.hostName
      name: Host
      type: string
    - jsonPath: .spec.pool
      name: Pool
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          PowerHostArchive keeps the savings of a PowerHost that has been deleted, so that no total falls.
          The provider makes it. Deleting it takes them out of the totals.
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
            description: spec is what the host had saved.
            properties:
              clusterName:
                description: clusterName is the Cluster that it was last in.
                maxLength: 63
                type: string
              hostName:
                description: hostName is the name that its PowerHost had.
                maxLength: 253
                minLength: 1
                type: string
              months:
                description: months are the last 25 in which anything was saved, the
                  latest last.
                items:
                  description: MonthSaved is what was saved in one month of UTC.
                  properties:
                    asleepSeconds:
                      description: asleepSeconds is the time that it slept.
                      format: int64
                      type: integer
                    cycles:
                      description: cycles is how often it was put to sleep.
                      format: int64
                      type: integer
                    declaredJoules:
                      description: declaredJoules is the energy saved by watts from
                        spec.watts.
                      format: int64
                      type: integer
                    measuredJoules:
                      description: measuredJoules is the energy saved by watts that
                        a device reported.
                      format: int64
                      type: integer
                    month:
                      description: month is such as 2030-01.
                      pattern: ^[0-9]{4}-[0-9]{2}$
                      type: string
                  required:
                  - month
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              opened:
                description: opened is when the host first had any. It tells this
                  ledger from that of another host of the same name.
                format: date-time
                type: string
              pool:
                description: pool is the MachineDeployment or MachineSet that it was
                  last in.
                maxLength: 253
                type: string
              total:
                description: total is of its whole life.
                properties:
                  asleepSeconds:
                    description: asleepSeconds is the time that it slept.
                    format: int64
                    type: integer
                  cycles:
                    description: cycles is how often it was put to sleep.
                    format: int64
                    type: integer
                  declaredJoules:
                    description: declaredJoules is the energy saved by watts from
                      spec.watts.
                    format: int64
                    type: integer
                  measuredJoules:
                    description: measuredJoules is the energy saved by watts that
                      a device reported.
                    format: int64
                    type: integer
                type: object
            required:
            - hostName
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
