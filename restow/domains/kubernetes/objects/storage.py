from typing import ClassVar

from restow.domains.kubernetes.objects.meta import Count, KubeObject, Namespaced, NodeSelector, Part
from restow.domains.kubernetes.objects.pod import DiskSources


class ClaimSpec(Part, frozen=True):
    access_modes: tuple[str, ...] = ()
    storage_class_name: str | None = None
    volume_name: str = ""


class ClaimStatus(Part, frozen=True):
    phase: str = ""


class PersistentVolumeClaim(Namespaced):
    spec: ClaimSpec = ClaimSpec()
    status: ClaimStatus = ClaimStatus()

    @property
    def class_name(self) -> str:
        return self.metadata.annotations.storage_class or self.spec.storage_class_name or ""

    @property
    def bound(self) -> bool:
        # A manifest that names its volume is bound as soon as it is created.
        completed = self.metadata.annotations.bind_completed is not None or not self.metadata.uid
        return bool(self.spec.volume_name) and completed


class CSISource(Part, frozen=True):
    driver: str = ""
    volume_handle: str = ""


class VolumeNodeAffinity(Part, frozen=True):
    required: NodeSelector | None = None


class VolumeSpec(DiskSources, frozen=True):
    csi: CSISource | None = None
    node_affinity: VolumeNodeAffinity = VolumeNodeAffinity()


class PersistentVolume(KubeObject):
    spec: VolumeSpec = VolumeSpec()


class _Storage(KubeObject):
    groups: ClassVar[tuple[str, ...]] = ("storage.k8s.io",)


class StorageClass(_Storage):
    provisioner: str = ""
    volume_binding_mode: str = "Immediate"


class VolumeLimit(Part, frozen=True):
    count: Count | None = None


class Driver(Part, frozen=True):
    name: str
    allocatable: VolumeLimit = VolumeLimit()


class CSINodeSpec(Part, frozen=True):
    drivers: tuple[Driver, ...] = ()


class CSINode(_Storage):
    spec: CSINodeSpec = CSINodeSpec()


class AttachmentSource(Part, frozen=True):
    persistent_volume_name: str = ""


class AttachmentSpec(Part, frozen=True):
    node_name: str = ""
    source: AttachmentSource = AttachmentSource()


class VolumeAttachment(_Storage):
    spec: AttachmentSpec = AttachmentSpec()
