"""Events for the webhook, signed as the Standard Webhooks specification says.

Each is stored in the transaction that marks it as noticed, and is sent until it is accepted.
"""

import base64
import hmac
import logging
import time
import uuid
from datetime import timedelta
from typing import Any

import msgspec
import urllib3
from django.conf import settings
from django.db import transaction
from django.utils import timezone

from apps.operations.models import Delivery, Verdict
from apps.pipelines import services as pipelines
from apps.runs.models import Run
from apps.runs.serializers import RunSerializer

TIMEOUT_SECONDS = 5
GIVE_UP_AFTER = timedelta(days=3)

log = logging.getLogger(__name__)


def notice_runs() -> None:
    for run in (
        (unnoticed := Run.objects.filter(announced=False, finished__isnull=False))
        .select_related("cluster")
        .order_by("finished")[:500]
    ):
        with transaction.atomic():
            if unnoticed.filter(pk=run.pk).update(announced=True):
                facts = {"run": run.pk, "kind": run.kind, "cluster": run.cluster.name, "state": run.state}
                log.info(
                    "The %s on %s has ended: %s. %s", run, run.cluster, run.state, run.error, extra=facts
                )
                _store("run.finished", RunSerializer(run).data)


def notice_readiness() -> None:
    check, known = pipelines.readiness_checker(), dict(Verdict.objects.values_list("pipeline", "verdict"))
    for revision in pipelines.all_current():
        readiness, before = check(revision.spec), known.pop(revision.name, None)
        if before is None:
            Verdict.objects.get_or_create(pipeline=revision.name, defaults={"verdict": readiness.verdict})
        elif before != readiness.verdict:
            with transaction.atomic():
                if Verdict.objects.filter(pipeline=revision.name, verdict=before).update(
                    verdict=readiness.verdict
                ):
                    facts = {"pipeline": revision.name, "verdict": readiness.verdict, "before": before}
                    log.info("The pipeline %s is now %s.", revision.name, readiness.verdict, extra=facts)
                    _store(
                        "pipeline.unready" if readiness.unready else "pipeline.ready",
                        facts | readiness.status(),
                    )
    if known:
        Verdict.objects.filter(pipeline__in=known).delete()


def deliver() -> None:
    """For a few seconds, and up to the first failure, so that the tick's other duties go on."""
    give_way = time.monotonic() + TIMEOUT_SECONDS
    for delivery in Delivery.objects.filter(due__lte=(now := timezone.now())).order_by("due")[:200]:
        own = Delivery.objects.filter(pk=delivery.pk)
        pause = timedelta(seconds=min(2 * TIMEOUT_SECONDS * 2 ** min(delivery.attempts, 10), 3600))
        if not own.filter(attempts=delivery.attempts).update(attempts=delivery.attempts + 1, due=now + pause):
            continue
        failure = _send(delivery)
        if not failure or now - delivery.created > GIVE_UP_AFTER:
            own.delete()
        if failure:
            log.warning("The webhook did not accept %s: %s", delivery, failure)
        if failure or time.monotonic() > give_way:
            return


def _store(kind: str, data: Any) -> None:
    if settings.RESTOW_WEBHOOK_URL:
        body = msgspec.json.encode({"type": kind, "timestamp": timezone.now(), "data": data}, enc_hook=str)
        Delivery.objects.create(key=f"msg_{uuid.uuid4().hex}", body=body.decode())


def _send(delivery: Delivery) -> str | None:
    """Why it was not accepted. The address may hold a secret, so it is never part of that."""
    moment = str(int(time.time()))
    signature = hmac.digest(
        settings.RESTOW_WEBHOOK_KEY, f"{delivery.key}.{moment}.{delivery.body}".encode(), "sha256"
    )
    headers = {
        "Content-Type": "application/json",
        "webhook-id": delivery.key,
        "webhook-timestamp": moment,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
    options: dict[str, Any] = {
        "timeout": urllib3.Timeout(TIMEOUT_SECONDS),
        "retries": False,
        "preload_content": False,
    }
    try:
        with urllib3.request(
            "POST", settings.RESTOW_WEBHOOK_URL, body=delivery.body.encode(), headers=headers, **options
        ) as response:
            return None if 200 <= response.status < 300 else f"status {response.status}"
    except urllib3.exceptions.HTTPError as error:
        return type(error).__name__
