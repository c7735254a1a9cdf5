"""The interface between the engine and its plugins. A step or a domain needs no other import of ours."""

from restow.framework.arrays import Amounts, Mask, Rows, Scores
from restow.framework.documents import Document, read_documents
from restow.framework.domain import Change, Conversion, Domain, Reading
from restow.framework.errors import InputError, NotReadyError, Problem, RestowError, suggest
from restow.framework.knowledge import Knowledge
from restow.framework.params import StepParams, validate
from restow.framework.snapshot import Inventory, Key, Record, Snapshot, Workload
from restow.framework.spec import PipelineSpec, StepSpec, WeigherSpec
from restow.framework.steps import Context, Filter, Objection, Reads, Remedy, Step, Weigher

__all__ = [
    "Amounts",
    "Change",
    "Context",
    "Conversion",
    "Document",
    "Domain",
    "Filter",
    "InputError",
    "Inventory",
    "Key",
    "Knowledge",
    "Mask",
    "NotReadyError",
    "Objection",
    "PipelineSpec",
    "Problem",
    "Reading",
    "Reads",
    "Record",
    "Remedy",
    "RestowError",
    "Rows",
    "Scores",
    "Snapshot",
    "Step",
    "StepParams",
    "StepSpec",
    "Weigher",
    "WeigherSpec",
    "Workload",
    "read_documents",
    "suggest",
    "validate",
]
