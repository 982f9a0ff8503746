"""Connecting to Temporal."""

import asyncio
import pkgutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

import structlog
from temporalio.api.enums.v1 import IndexedValueType
from temporalio.api.failure.v1 import Failure
from temporalio.api.operatorservice.v1 import AddSearchAttributesRequest, ListSearchAttributesRequest
from temporalio.client import Client, TLSConfig, WorkflowFailureError
from temporalio.common import RawValue
from temporalio.contrib.pydantic import PydanticPayloadConverter
from temporalio.converter import (
    CompositePayloadConverter,
    DataConverter,
    DefaultFailureConverter,
    PayloadCodec,
    PayloadConverter,
)
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError, RPCStatusCode

from engross.schemas.errors import EngrossError, InvalidSettings, Unavailable
from engross.settings import Settings
from engross.telemetry import logs
from engross.workflows.search_attributes import KEYS

PATIENCE = timedelta(seconds=10)
"""How long one call to Temporal may take, with the SDK's own retries."""

log = structlog.get_logger()


class _Payloads(CompositePayloadConverter):
    """The SDK makes one for each workflow run. They share their parts, and so pydantic's validators."""

    _parts = tuple(PydanticPayloadConverter().converters.values())

    def __init__(self) -> None:
        super().__init__(*self._parts)


class _Failures(DefaultFailureConverter):
    """The stack of a deliberate failure says nothing, and pushes its code out of sight in the Temporal UI."""

    def to_failure(
        self, exception: BaseException, payload_converter: PayloadConverter, failure: Failure
    ) -> None:
        super().to_failure(exception, payload_converter, failure)
        if isinstance(exception, ApplicationError):
            failure.ClearField("stack_trace")


async def connect(settings: Settings, address: str) -> Client:
    """Keep trying for `connect_seconds`, since servers often start together with their clients."""
    logs.forward_temporal_core()
    converter = DataConverter(
        payload_converter_class=_Payloads, payload_codec=_codec(settings), failure_converter_class=_Failures
    )
    key = settings.temporal_api_key
    deadline = time.monotonic() + settings.connect_seconds
    while True:
        try:
            return await Client.connect(
                address,
                namespace=settings.temporal_namespace,
                api_key=key.get_secret_value() if key else None,
                tls=_tls(settings),
                data_converter=converter,
                connect_timeout=PATIENCE,
            )
        except ValueError:
            raise InvalidSettings("ENGROSS_TEMPORAL_ADDRESS must be HOST:PORT.") from None
        except RuntimeError:
            if time.monotonic() > deadline:
                raise Unavailable(
                    f"Temporal at {address} did not answer. "
                    "Check that it is running, and ENGROSS_TEMPORAL_ADDRESS."
                ) from None
            await asyncio.sleep(0.05)


def raw(client: Client, request: object) -> RawValue:
    """The input of a workflow that reads it only in its first step."""
    return RawValue(client.data_converter.payload_converter.to_payload(request))


@contextmanager
def reachable() -> Iterator[None]:
    try:
        yield
    except RPCError as error:
        raise Unavailable(
            f"Temporal did not answer or refused ({error.status.name}: {error.message}). "
            "Check that it is running, and ENGROSS_TEMPORAL_ADDRESS and ENGROSS_TEMPORAL_NAMESPACE."
        ) from None


@contextmanager
def unless_gone() -> Iterator[None]:
    """Skip the rest of the block if Temporal does not know the run."""
    try:
        yield
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise


def error_of(failure: WorkflowFailureError) -> EngrossError | None:
    """What a workflow failed with. None if it was cancelled or terminated, or ran out of time."""
    cause = failure.cause
    return (
        EngrossError.from_code(cause.type or "", cause.message)
        if isinstance(cause, ApplicationError)
        else None
    )


async def register_search_attributes(client: Client) -> bool:
    """Add those that are missing. False where they are missing and the cluster lets no worker add them."""
    names = [key.name for key in KEYS.values()]
    # Any worker may run a query, also on Temporal Cloud, where only an administrator may add attributes.
    with suppress(RPCError):
        await client.count_workflows(" AND ".join(f"{name} = 'x'" for name in names))
        return True
    operator, keyword = client.operator_service, IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD
    try:
        present = await operator.list_search_attributes(
            ListSearchAttributesRequest(namespace=client.namespace)
        )
        missing = {name: keyword for name in names if name not in present.custom_attributes}
        if missing:
            await operator.add_search_attributes(
                AddSearchAttributesRequest(namespace=client.namespace, search_attributes=missing)
            )
    except RPCError as error:
        if error.status != RPCStatusCode.ALREADY_EXISTS:  # That means that another worker was first.
            log.warning("working without search attributes", reason=error.status.name)
            return False
    return True


def _tls(settings: Settings) -> TLSConfig | bool | None:
    files = settings.temporal_ca, settings.temporal_client_certificate, settings.temporal_client_key
    if not any(files):
        return settings.temporal_tls
    authority, certificate, key = (Path.read_bytes(file) if file else None for file in files)
    return TLSConfig(server_root_ca_cert=authority, client_cert=certificate, client_private_key=key)


def _codec(settings: Settings) -> PayloadCodec | None:
    if settings.payload_codec is None:
        return None
    try:
        codec: PayloadCodec = pkgutil.resolve_name(settings.payload_codec)()
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise InvalidSettings(f"ENGROSS_PAYLOAD_CODEC must name a class as module:Class ({error}).") from None
    return codec
