from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import cache

from msgspec.structs import replace

from restow.domains.kubernetes.cluster import KubeCluster
from restow.domains.kubernetes.defaults import SYSTEM_PRIORITIES
from restow.domains.kubernetes.eviction.budgets import Budgets
from restow.domains.kubernetes.eviction.protections import KubeProtections
from restow.domains.kubernetes.eviction.rough_fit import fits_elsewhere
from restow.domains.kubernetes.objects import Controller, Owner, Pod, PriorityClass
from restow.domains.kubernetes.objects.pod import Condition, PodStatus
from restow.domains.kubernetes.selectors import matches, parse_selector
from restow.domains.kubernetes.shape import PodWorkload, workload_of
from restow.framework import NO_DESTINATION, Budget, EvictionRules, Hold, Mask, Move, NotReadyError, Workload

CRITICAL = SYSTEM_PRIORITIES["system-cluster-critical"]


class KubeEvictionRules(EvictionRules[KubeCluster, PodWorkload]):
    Protections = KubeProtections
    for_draining = {"minReplicas": 1, "evictSystemCriticalPods": True}

    def __init__(self, cluster: KubeCluster, now: datetime, checked: bool) -> None:
        super().__init__(cluster, now, checked)
        self._budgets = Budgets(cluster)
        self._scope = cache(
            lambda text: cluster.nodes.ready & cluster.nodes.meeting_all(parse_selector(text))
        )
        self._pods: Counter[tuple[str, str, str]] = Counter()  # of each owner, in any phase
        self._running: Counter[tuple[str, str, str]] = Counter()
        for pod in cluster.records.of(Pod).values():
            for owner in pod.metadata.owner_references:
                self._pods[key := _owner_key(pod, owner)] += 1
                self._running[key] += bool(pod.spec.node_name) and not (
                    pod.finished or pod.metadata.deletion_timestamp
                )

    def scope(self, selector: str) -> Mask:
        return self._scope(selector)

    def finished(self) -> Iterator[PodWorkload]:
        return (workload_of(pod) for pod in self.cluster.records.of(Pod).values() if pod.finished)

    def replacement(self, workload: PodWorkload, host: str | None, last_move: Move | None = None) -> Pod:
        pod = workload.pod
        annotations = pod.metadata.annotations
        if last_move:
            moved_at = datetime.fromtimestamp(last_move.at, UTC)
            annotations = replace(annotations, moved_from=last_move.source, moved_at=moved_at)
        meta = replace(pod.metadata, creation_timestamp=self.now, annotations=annotations)
        status = PodStatus(
            "Running", start_time=self.now, conditions=(Condition("Ready", "True", "", self.now),)
        )
        return Pod(meta, replace(pod.spec, node_name=host or ""), status)

    def terminating(self, workload: PodWorkload) -> PodWorkload:
        return workload_of(
            replace(workload.pod, metadata=replace(workload.pod.metadata, deletion_timestamp=self.now))
        )

    def last_move(self, workload: PodWorkload) -> Move | None:
        own = workload.pod.metadata.annotations
        return Move(own.moved_from, own.moved_at.timestamp()) if own.moved_at else None

    def stays_with_host(self, workload: PodWorkload) -> bool:
        return _is_static(workload.pod) or _is_daemon(workload.pod)

    def budgets(self, workload: PodWorkload) -> Sequence[Budget]:
        return self._budgets.drawn_on(workload)

    def placed_by_restow(self, workload: Workload) -> bool:
        return False

    def check_protections(self, protections: KubeProtections) -> None:
        self._threshold(protections)

    def safeguard(self, workload: PodWorkload, protections: KubeProtections) -> str | None:
        pod, owner = workload.pod, workload.shape.owner
        annotations = pod.metadata.annotations
        if annotations.never_move is not None and not _is_false(annotations.never_move):
            return "it has the annotation restow/never-move"
        if _is_false(annotations.evict):
            return 'its evict annotation says "false"'
        if fixed := _never_evicted(workload):
            return fixed
        if pod.finished:
            return None
        if not owner:
            return "it has no controller, so nothing would recreate it"
        known = self.cluster.records.get((owner.kind, f"{pod.namespace}/{owner.name}"))
        if isinstance(known, Controller) and known.metadata.deletion_timestamp:
            return f"its {owner.kind} is being deleted, so nothing would recreate it"
        if isinstance(known, Controller) and known.metadata.annotations.pinned_to:
            return f"its {owner.kind} names the node, so no scheduler would place its replacement"
        if len(budgets := self._budgets.covering(workload.shape)) > 1:
            return f"{len(budgets)} disruption budgets select it, so the Eviction API refuses it"
        if (
            protections.min_replicas is None
            and annotations.evict is None
            and self._running[_owner_key(pod, owner)] < 2
        ):
            return f"it is the only running replica of its {owner.kind}"
        return None

    def protected(self, workload: PodWorkload, protections: KubeProtections) -> str | None:
        pod, enabled = workload.pod, protections.enabled
        meta = pod.metadata
        if meta.annotations.evict is not None:
            return None
        if protections.no_eviction_policy == "Mandatory" and meta.annotations.prefer_no_eviction is not None:
            return "it has the prefer-no-eviction annotation"
        if fixed := _never_evicted(workload):
            return fixed
        if not meta.owner_references and (pod.status.phase != "Failed" or "FailedBarePods" in enabled):
            return "it has no owner"
        if "SystemCriticalPods" in enabled and workload.priority >= (
            threshold := self._threshold(protections)
        ):
            return f"its priority of {workload.priority} is at or above {threshold}"
        if "DaemonSetPods" in enabled and _is_daemon(pod):
            return "it belongs to a DaemonSet"
        if "PodsWithoutPDB" in enabled and not self._budgets.covering(workload.shape):
            return "no disruption budget selects it"
        if "PodsWithResourceClaims" in enabled and pod.spec.resource_claims:
            return "it has resource claims"
        if protections.label_selector and not matches(protections.label_selector.selector, meta.labels):
            return "it does not match the protections' labelSelector"
        if protections.min_replicas and len(meta.owner_references) == 1:
            count = self._pods[_owner_key(pod, meta.owner_references[0])]
            if count < protections.min_replicas:
                return f"its owner has {count} replicas, fewer than minReplicas {protections.min_replicas}"
        if protections.min_pod_age:
            started = pod.status.start_time
            if not started or (self.now - started).total_seconds() < protections.min_age_seconds:
                return f"it has not run for minPodAge {protections.min_pod_age}"
        return self._protected_storage(workload, protections) if pod.spec.volumes else None

    def last_check(self, workload: PodWorkload, protections: KubeProtections) -> Hold | None:
        wanted = protections.namespace_label_selector
        if wanted and not matches(wanted.selector, self.cluster.census.labels_of(workload.namespace)):
            return Hold("protection", "its namespace does not match namespaceLabelSelector")
        if protections.node_fit and not fits_elsewhere(
            self.cluster, workload, self.scope(protections.node_selector)
        ):
            return Hold(NO_DESTINATION, f"{NO_DESTINATION}: it fits on no other node (nodeFit)")
        return None

    def _protected_storage(self, workload: PodWorkload, protections: KubeProtections) -> str | None:
        local = any(volume.empty_dir or volume.host_path for volume in workload.pod.spec.volumes)
        if local and "PodsWithLocalStorage" in protections.enabled:
            return "it has local storage"
        for name, ephemeral in workload.shape.claims.items() if "PodsWithPVC" in protections.enabled else ():
            storage_class = (
                claim.spec.storage_class_name if (claim := self.cluster.storage.claim(name)) else None
            )
            exempt = (
                protections.storage_classes
                and storage_class
                and storage_class not in protections.storage_classes
            )
            if not (ephemeral or exempt):
                return f"it uses the claim {name.name}"
        return None

    def _threshold(self, protections: KubeProtections) -> int:
        if not (stated := protections.priority_threshold):
            return CRITICAL
        if not stated.name or stated.name in SYSTEM_PRIORITIES:
            return CRITICAL if stated.value is None else min(stated.value, CRITICAL)
        if not (named := self.cluster.records.of(PriorityClass).get(stated.name)):
            raise NotReadyError(f"the PriorityClass {stated.name} of priorityThreshold is missing")
        return min(named.value, CRITICAL)


def _owner_key(pod: Pod, owner: Owner) -> tuple[str, str, str]:
    return pod.metadata.namespace, owner.name, owner.uid or owner.kind


def _never_evicted(workload: PodWorkload) -> str | None:
    if _is_static(workload.pod):
        return "it is a static pod"
    return "it is terminating" if workload.shape.terminating else None


def _is_static(pod: Pod) -> bool:
    return pod.metadata.annotations.mirror is not None or pod.metadata.annotations.config_source != "api"


def _is_daemon(pod: Pod) -> bool:
    return any(owner.kind == "DaemonSet" for owner in pod.metadata.owner_references)


def _is_false(annotation: str | bool | None) -> bool:
    return annotation is not None and str(annotation).strip().lower() == "false"
