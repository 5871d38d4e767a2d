apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- bases/controlplane.cluster.x-k8s.io_adoptedcontrolplanes.yaml
- bases/infrastructure.cluster.x-k8s.io_powerclusters.yaml
- bases/infrastructure.cluster.x-k8s.io_powerclustertemplates.yaml
- bases/infrastructure.cluster.x-k8s.io_powerhostrecords.yaml
- bases/infrastructure.cluster.x-k8s.io_powerhosts.yaml
- bases/infrastructure.cluster.x-k8s.io_powerlimits.yaml
- bases/infrastructure.cluster.x-k8s.io_powerhostarchives.yaml
- bases/infrastructure.cluster.x-k8s.io_powermachines.yaml
- bases/infrastructure.cluster.x-k8s.io_powermachinetemplates.yaml
- bases/infrastructure.cluster.x-k8s.io_powerpools.yaml
