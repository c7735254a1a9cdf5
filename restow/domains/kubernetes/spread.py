"""Topology spread constraints, resolved against a cluster: which pods count, and in which domains."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from restow.domains.kubernetes.census import Peers, Topology
from restow.domains.kubernetes.cluster import KubeCluster
from restow.domains.kubernetes.objects import Toleration
from restow.domains.kubernetes.objects.pod import SpreadConstraint
from restow.domains.kubernetes.selectors import compile_selector, matches
from restow.domains.kubernetes.shape import NodeNeeds, Shape
from restow.framework import Amounts, Mask, Rows, Scores

Action: TypeAlias = Literal["DoNotSchedule", "ScheduleAnyway"]

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"


@dataclass(frozen=True, eq=False)
class Domains:
    topology: Topology
    eligible: Rows  # the domains that have a counted node
    labelled: Mask  # nodes that have this constraint's key
    ignored: Mask | None  # nodes that lack the key of any constraint, if there are some and that matters


class Spread(NamedTuple):
    constraint: SpreadConstraint
    peers: Peers
    domains: Domains
    counts_itself: bool

    def skews(self, cluster: KubeCluster) -> Scores:
        """For each domain, how far above the emptiest it would be with the pod in it."""
        counts = cluster.census.count(self.peers, self.domains.topology)
        return counts + (self.counts_itself - self._least(counts))

    def narrow(self, cluster: KubeCluster, room: Amounts) -> Amounts | None:
        """The emptiest domain can always take one more, so the first to be full sets the level of all."""
        topology = self.domains.topology
        if room[~topology.counted].any():
            return None
        counts = cluster.census.count(self.peers, topology)
        space = np.bincount(topology.domains, room, len(counts)).astype(np.int64)
        allowed = self._least(counts + space) + self.constraint.max_skew - counts
        order = np.argsort(topology.domains, kind="stable")
        earlier = np.empty_like(room)  # the room on those nodes of its domain that come before each node
        earlier[order] = (
            room[order].cumsum() - room[order] - (space.cumsum() - space)[topology.domains[order]]
        )
        return np.asarray(allowed[topology.domains] - earlier, dtype=np.int64).clip(0, room)

    def _least(self, counts: Scores) -> int:
        eligible = self.domains.eligible
        return counts[eligible].min() if len(eligible) >= max(self.constraint.min_domains, 1) else 0

    def skew_on(self, cluster: KubeCluster, row: int) -> int:
        return int(self.skews(cluster)[self.domains.topology.domains[row]])


class SpreadRules:
    """`defaults` apply to a pod with no constraints. If `lenient`, they also count unlabelled nodes."""

    def __init__(self, cluster: KubeCluster, defaults: Sequence[SpreadConstraint], *, lenient: bool) -> None:
        self._cluster, self._defaults, self._lenient = cluster, defaults, lenient
        self._domains = lru_cache(64)(self._find_domains)

    def of(self, shape: Shape, action: Action) -> list[Spread]:
        own = shape.spec.topology_spread_constraints
        constraints = [each for each in own or self._defaults if each.when_unsatisfiable == action]
        siblings = () if own or not constraints else self._cluster.siblings(shape)
        if not (own or siblings):
            return []
        needed_keys = () if self._lenient and not own else tuple(each.topology_key for each in constraints)
        spreads = []
        for each in constraints:
            selector = siblings or compile_selector(each.label_selector, shape.labels, each.match_label_keys)
            domains = self._domains(
                each.topology_key,
                action == "ScheduleAnyway" and each.topology_key == HOSTNAME,
                needed_keys,
                *shape.spread_policies(each),
            )
            spreads.append(
                Spread(each, Peers(shape.namespace, selector), domains, matches(selector, shape.labels))
            )
        return spreads

    def _find_domains(
        self,
        key: str,
        by_node: bool,
        needed_keys: tuple[str, ...],
        needs: NodeNeeds | None,
        tolerations: tuple[Toleration, ...] | None,
    ) -> Domains:
        nodes = self._cluster.nodes
        complete = np.all([nodes.everywhere, *map(nodes.having, needed_keys)], axis=0)
        if by_node:  # scoring counts each node's own pods, whatever the policies
            topology = self._cluster.census.by_node
        else:
            counted = complete & nodes.admitting(needs, tolerations)
            label = nodes.label(key)
            codes = label.codes
            if not needed_keys and "" in label.code_of:  # no label and an empty one are then one domain
                codes = np.where(nodes.having(key), codes, label.code_of[""])
            topology = Topology(codes, len(label.values), counted)
        eligible = np.flatnonzero(np.bincount(topology.domains[topology.counted]))
        return Domains(topology, eligible, nodes.having(key), None if complete.all() else ~complete)
