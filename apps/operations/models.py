from django.db import models
from django.utils import timezone


class Pulse(models.Model):
    """When any process of one kind was last alive, or when a chore was last done."""

    name = models.CharField(max_length=20, primary_key=True)
    at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name


class Verdict(models.Model):
    """A pipeline's readiness, as the webhook was last told."""

    pipeline = models.CharField(max_length=100, primary_key=True)
    verdict = models.CharField(max_length=20)

    def __str__(self) -> str:
        return f"{self.pipeline} is {self.verdict}"


class Delivery(models.Model):
    """An event that the webhook has yet to accept."""

    key = models.CharField(max_length=40)  # the same in every attempt
    body = models.TextField()
    created = models.DateTimeField(default=timezone.now)
    due = models.DateTimeField(default=timezone.now)
    attempts = models.IntegerField(default=0)

    def __str__(self) -> str:
        return self.key
