"""Seeded clusters that are small, crowded and odd, so that every rule and its corners decide something."""

import random

from tests.support.builders import HOSTNAME, PREFERRED, REQUIRED, ZONE, taint, thing

NAMESPACES = {"red": {"tier": "gold"}, "green": {"tier": "iron"}, "blue": {}}
APPS = ("web", "db", "queue")
KEYS = (HOSTNAME, ZONE, "rack")
IMAGES = {
    "example.com/big:1": 900_000_000,
    "example.com/mid:latest": 310_000_000,
    "example.com/tiny:2": 9_000_000,
}
GPU, DRIVER = "example.com/gpu", "disk.example.com"
TAINTS = [
    taint(key, effect, "x") for key in "ab" for effect in ("NoSchedule", "PreferNoSchedule", "NoExecute")
]
FILTERS = (
    "NodeUnschedulable",
    "TaintToleration",
    "NodeAffinity",
    "NodePorts",
    "NodeResourcesFit",
    "VolumeZone",
)
SCORERS = ("TaintToleration", "NodeAffinity", "NodeResourcesFit", "PodTopologySpread", "InterPodAffinity")


class Case:
    def __init__(self, seed, probes=30):
        self.random = random.Random(seed)
        self.nodes = [f"n{number:02}" for number in range(self.random.randint(6, 16))]
        self.objects = [
            thing("Namespace", name, meta={"labels": labels}) for name, labels in NAMESPACES.items()
        ]
        self.objects += [self.node(name) for name in self.nodes] + self.storage() + self.owners()
        running = [self.pod(f"run-{n}", 0.12, self.pick(self.nodes)) for n in range(2 * len(self.nodes))]
        self.objects += running
        self.terminating = [pod for pod in running if self.chance(0.1)]
        self.probes = [self.pod(f"probe-{number}", self.pick((0.1, 0.2, 0.35))) for number in range(probes)]
        self.config = self.configuration()

    def chance(self, share):
        return self.random.random() < share

    def pick(self, options):
        return self.random.choice(list(options))

    def some(self, options, most=2, least=1):
        return self.random.sample(list(options), self.random.randint(least, most))

    def maybe(self, share, **fields):
        return {key: value for key, value in fields.items() if self.chance(share)}

    def node(self, name):
        labels = self.maybe(
            0.85, **{HOSTNAME: name, ZONE: self.pick("abc"), "rack": self.pick(("1", "2", "30", ""))}
        )
        allocatable = {
            "cpu": self.pick(("2", "3900m", "8")),
            "memory": self.pick(("4Gi", "7901234Ki", "33G")),
        }
        allocatable |= {"pods": self.pick(("3", "30", "110"))}
        allocatable |= self.maybe(0.5, **{GPU: self.pick("024"), "ephemeral-storage": "20Gi"})
        images = [{"names": [image], "sizeBytes": size} for image, size in IMAGES.items() if self.chance(0.4)]
        spec = self.maybe(0.35, taints=self.some(TAINTS)) | self.maybe(0.1, unschedulable=True)
        status = {"allocatable": allocatable, "capacity": allocatable, "images": images}
        return thing("Node", name, meta={"labels": labels}, spec=spec, status=status)

    def storage(self):
        version = "storage.k8s.io/v1"
        objects = [thing("StorageClass", "disks", version=version, provisioner=DRIVER)]
        for name in self.nodes:
            drivers = [
                {"name": DRIVER, "nodeID": name, **self.maybe(0.8, allocatable={"count": self.pick((1, 2))})}
            ]
            objects += [thing("CSINode", name, version=version, spec={"drivers": drivers})] * self.chance(0.8)
        for namespace in NAMESPACES:
            for number in range(5):
                name, modes = (
                    f"{namespace}-{number}",
                    [self.pick(("ReadWriteOnce", "ReadWriteMany", "ReadWriteOncePod"))],
                )
                spec = {
                    "accessModes": modes,
                    "capacity": {"storage": "1Gi"},
                    "csi": {"driver": DRIVER, "volumeHandle": name},
                }
                spec |= self.maybe(
                    0.3, nodeAffinity={"required": {"nodeSelectorTerms": [self.node_term(by_name=0)]}}
                )
                zone_key = self.pick((ZONE, "failure-domain.beta.kubernetes.io/zone"))
                labels = self.maybe(0.3, **{zone_key: "__".join(self.some("abc"))})
                objects += [
                    thing("PersistentVolume", name, meta={"labels": labels}, spec=spec)
                ] * self.chance(0.95)
                claim = {
                    "accessModes": modes,
                    "resources": {"requests": {"storage": "1Gi"}},
                    "storageClassName": "disks",
                }
                bound = (
                    {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}} if self.chance(0.93) else None
                )
                claim |= {"volumeName": name} if bound else {}
                objects.append(
                    thing("PersistentVolumeClaim", f"data-{number}", namespace, meta=bound, spec=claim)
                )
                held = {
                    "attacher": DRIVER,
                    "nodeName": self.pick(self.nodes),
                    "source": {"persistentVolumeName": name},
                }
                objects += [thing("VolumeAttachment", name, version=version, spec=held)] * self.chance(0.15)
        return objects

    def owners(self):
        objects = []
        for namespace in NAMESPACES:
            service = {"selector": {"version": self.pick("12")}, "clusterIP": "None"}
            objects += [thing("Service", "front", namespace, spec=service)] * self.chance(0.5)
            for app, kind in zip(APPS, ("ReplicaSet", "StatefulSet", "ReplicationController"), strict=True):
                labels, old = {"app": app}, kind == "ReplicationController"
                template = {
                    "metadata": {"labels": labels},
                    "spec": {"containers": [{"name": "c", "image": "i"}]},
                }
                spec = {"selector": labels if old else {"matchLabels": labels}, "template": template}
                objects.append(thing(kind, app, namespace, "v1" if old else "apps/v1", spec=spec))
        return objects

    def container(self, name, odds):
        amounts = self.maybe(
            0.75,
            cpu=self.pick(("0", "0.1", "333m", "1", "2.5", "5")),
            memory=self.pick(("0", "100M", "1.5Gi", "3e9")),
        )
        limits = self.maybe(odds / 2, **{GPU: self.pick("123"), "ephemeral-storage": "7Gi"})
        resources = (
            {"limits": limits | amounts} if self.chance(0.2) else {"requests": amounts, "limits": limits}
        )
        port = {"containerPort": 80, "hostPort": self.pick((80, 81)), "protocol": self.pick(("TCP", "UDP"))}
        ports = (
            [port | self.maybe(0.5, hostIP=self.pick(("127.0.0.1", "127.0.0.2")))]
            if name in ("c0", "i0")
            else []
        )
        image = self.pick((*IMAGES, "example.com/mid", "example.com/other:1"))
        return {"name": name, "image": image, "resources": resources, **self.maybe(odds, ports=ports)}

    def node_term(self, by_name=0.15):
        def expression():
            operator = self.pick(("In", "In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"))
            if operator in ("Gt", "Lt"):
                return {"key": "rack", "operator": operator, "values": [self.pick(("1", "3"))]}
            return {"key": ZONE, "operator": operator, "values": self.some("abc") if "In" in operator else []}

        if self.chance(by_name):
            names = self.some([*self.nodes, "gone"])
            operator = self.pick(("In", "In", "NotIn"))
            return {
                "matchFields": [{"key": "metadata.name", "operator": operator, "values": [n]} for n in names]
            }
        return {"matchExpressions": [expression() for _ in range(self.pick((1, 1, 2)))]}

    def selector(self):
        expression = {"key": "app", "operator": self.pick(("In", "NotIn")), "values": self.some(APPS)}
        return self.pick(
            [{"matchLabels": {"app": self.pick(APPS)}}] * 4 + [{"matchExpressions": [expression]}, {}]
        )

    def pod_term(self):
        absent = {"matchExpressions": [{"key": "tier", "operator": "DoesNotExist"}]}
        scope = self.maybe(
            0.25,
            namespaces=self.some(NAMESPACES),
            namespaceSelector=self.pick(({}, absent, {"matchLabels": {"tier": "gold"}})),
        )
        keys = self.maybe(0.25, **{self.pick(("matchLabelKeys", "mismatchLabelKeys")): ["version"]})
        return {
            "topologyKey": self.pick(KEYS),
            **scope,
            **({"labelSelector": self.selector(), **keys} if self.chance(0.95) else {}),
        }

    def pod_rules(self):
        preferred = [
            {"weight": self.random.randint(1, 100), "podAffinityTerm": self.pod_term()} for _ in "ab"
        ]
        return self.maybe(
            0.6, **{REQUIRED: self.some([self.pod_term(), self.pod_term()]), PREFERRED: self.some(preferred)}
        )

    def node_rules(self):
        preferred = [{"weight": self.random.randint(1, 100), "preference": self.node_term()} for _ in "ab"]
        required = {"nodeSelectorTerms": self.some([self.node_term(0.3), self.node_term()])}
        return self.maybe(0.6, **{REQUIRED: required, PREFERRED: preferred})

    def constraints(self, own=True):
        constraints = []
        for key in self.some(KEYS):
            action = self.pick(("DoNotSchedule", "ScheduleAnyway"))
            each = {"topologyKey": key, "maxSkew": self.pick((1, 1, 2)), "whenUnsatisfiable": action}
            each |= self.maybe(0.3, nodeAffinityPolicy="Ignore", nodeTaintsPolicy="Honor")
            each |= self.maybe(0.3 * (action == "DoNotSchedule"), minDomains=self.pick((2, 4)))
            selecting = {"labelSelector": self.selector(), **self.maybe(0.25, matchLabelKeys=["version"])}
            constraints.append(each | (selecting if own and self.chance(0.95) else {}))
        return constraints

    def volumes(self):
        disk = {"gcePersistentDisk": {"pdName": self.pick("xy"), "readOnly": self.chance(0.5)}}
        claims = [
            {"persistentVolumeClaim": {"claimName": f"data-{number}"}} for number in (*range(5), *range(6))
        ]
        return [{"name": f"v{n}", **source} for n, source in enumerate(self.some([*claims, disk, disk]))]

    def pod(self, name, odds, node=None):
        namespace, app = self.pick(NAMESPACES), self.pick(APPS)
        tolerations = [*({**each, "operator": "Equal"} for each in TAINTS), {"operator": "Exists"}]
        tolerations += [
            {"key": key, "operator": "Exists"} for key in ("a", "node.kubernetes.io/unschedulable")
        ]
        inits = [self.container(f"i{n}", odds) | self.maybe(0.5, restartPolicy="Always") for n in range(3)]
        spec = {"containers": [self.container(f"c{number}", odds) for number in range(self.pick((1, 1, 2)))]}
        spec["affinity"] = self.maybe(
            odds,
            nodeAffinity=self.node_rules(),
            podAffinity=self.pod_rules(),
            podAntiAffinity=self.pod_rules(),
        )
        spec |= self.maybe(0.5, tolerations=self.some(tolerations, 3))
        spec |= self.maybe(
            odds,
            initContainers=self.some(inits, 3),
            topologySpreadConstraints=self.constraints(),
            volumes=self.volumes(),
        )
        spec |= self.maybe(
            odds / 3, nodeSelector={ZONE: self.pick("abc")}, overhead={"cpu": "50m", "memory": "10Mi"}
        )
        if self.chance(odds / 2):  # pod-level amounts, which must cover those of the containers
            spec = {key: value for key, value in spec.items() if key != "initContainers"}
            spec["containers"] = [
                {"name": "c", "image": "i", "resources": {"requests": self.maybe(0.4, cpu="100m")}}
            ]
            spec["resources"] = {
                self.pick(("requests", "limits")): self.maybe(0.7, cpu="1500m", memory="1Gi")
            }
        [owner] = (each for each in self.objects if each["metadata"] == {"name": app, "namespace": namespace})
        reference = {
            "apiVersion": owner["apiVersion"],
            "kind": owner["kind"],
            "name": app,
            "uid": "0",
            "controller": True,
        }
        meta = {
            "labels": {"app": app, **self.maybe(0.8, version=self.pick("12"))},
            **self.maybe(0.6, ownerReferences=[reference]),
        }
        phase = self.pick(["Running"] * 9 + ["Succeeded"])
        pod = thing("Pod", name, namespace, meta=meta, spec=spec)
        return pod | {"spec": spec | {"nodeName": node}, "status": {"phase": phase}} if node else pod

    def configuration(self):
        resources = [
            {"name": name, "weight": self.random.randint(1, 9)}
            for name in self.some(("cpu", "memory", GPU, "ephemeral-storage"), 4)
        ]
        points = sorted(self.some(range(101), 4))
        shape = [{"utilization": point, "score": self.random.randint(0, 10)} for point in points]
        curve = {"type": "RequestedToCapacityRatio", "requestedToCapacityRatio": {"shape": shape}}
        strategy = self.pick(({"type": "LeastAllocated"}, {"type": "MostAllocated"}, curve)) | {
            "resources": resources
        }
        args = self.maybe(
            0.4,
            NodeResourcesFit={
                "scoringStrategy": strategy,
                **self.maybe(0.3, ignoredResourceGroups=["example.com"]),
            },
            NodeResourcesBalancedAllocation={"resources": [each | {"weight": 1} for each in resources]},
            NodeAffinity={"addedAffinity": self.node_rules()},
            PodTopologySpread={"defaultingType": "List", "defaultConstraints": self.constraints(own=False)},
            InterPodAffinity={
                "hardPodAffinityWeight": self.pick((0, 7)),
                "ignorePreferredTermsOfExistingPods": self.chance(0.5),
            },
        )
        weighted = [
            {"name": name, **self.maybe(0.8, weight=self.random.randint(1, 9))} for name in self.some(SCORERS)
        ]

        def named(options):
            return [{"name": name} for name in self.some(options)]

        plugins = self.maybe(
            0.35,
            filter=self.maybe(0.7, enabled=named((*FILTERS, "InterPodAffinity")), disabled=named(FILTERS)),
            score=self.maybe(0.7, enabled=weighted, disabled=named((*SCORERS, "*"))),
            multiPoint={"enabled": [{"name": "ImageLocality", "weight": 4}]},
        )
        profile = {
            "plugins": plugins,
            "pluginConfig": [{"name": name, "args": own} for name, own in args.items()],
        }
        return {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "profiles": [profile],
        }
