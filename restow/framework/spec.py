"""A pipeline as users write it: the file format, and the REST body."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_serializer, field_validator

from restow.framework.params import StepParams

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$"
MAX_STEPS = 100

Name = Annotated[str, Field(pattern=NAME_PATTERN)]


class StepSpec(StepParams):
    name: str = Field(description="A step from the catalogue.")
    id: str = Field(
        default="", pattern=r"^[\w ./:+-]{0,100}$", description="What outputs call it; by default its name."
    )
    params: dict[str, Any] = Field(default={}, description="As the step's own schema describes them.")

    @property
    def label(self) -> str:
        return self.id or self.name

    @field_validator("params", mode="before")
    @classmethod
    def _empty_key(cls, value: object) -> object:
        return {} if value is None else value


class WeigherSpec(StepSpec):
    multiplier: float = Field(default=1, ge=-1e9, le=1e9, description="Negative inverts the weigher.")

    @field_serializer("multiplier")
    def _without_point(self, value: float) -> int | float:
        return value if value % 1 else int(value)


class PipelineSpec(StepParams):
    api_version: Literal["restow/v1"] = "restow/v1"
    kind: Literal["Pipeline"] = "Pipeline"
    name: Name
    domain: str = "kubernetes"
    description: str = Field(default="", max_length=2000)
    aggregation: Literal["sum", "tanh"] = "sum"
    filters: list[StepSpec] = Field(default=[], max_length=MAX_STEPS)
    weighers: list[WeigherSpec] = Field(default=[], max_length=MAX_STEPS)

    @field_validator("filters", "weighers", mode="before")
    @classmethod
    def _empty_key(cls, value: object) -> object:
        return [] if value is None else value

    def as_document(self, *, in_full: bool = False) -> dict[str, Any]:
        """Plain data that loads as this pipeline. What goes without saying is only there `in_full`."""
        head = {"apiVersion": self.api_version, "kind": self.kind, "name": self.name, "domain": self.domain}
        return head | self.model_dump(mode="json", exclude_defaults=not in_full)
