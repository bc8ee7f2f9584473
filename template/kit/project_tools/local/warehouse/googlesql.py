"""Every reach into the private parts of the zetasql package: its protobuf modules and its raw exports.

This file also runs as a process of its own, which holds the WebAssembly instance. So a crash or a slow query costs one
call. To start quickly, it imports nothing from the project.
"""

import ctypes
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from importlib import import_module, resources
from pathlib import Path
from queue import Empty, LifoQueue
from typing import Any

import wasmtime
from zetasql.wasi import get_wasm_path  # type: ignore[import-untyped]

MODULE = get_wasm_path()
INVALID_ARGUMENT, ABORTED, OUT_OF_RANGE = 3, 10, 11
MOST_PROCESSES = min(4, os.cpu_count() or 1)
_SECONDS_BEFORE_ANOTHER = 1
_OUT_OF_TIME = 124
# The evaluator reads the clock for each value, which is too often to call Python, so the clock is in WebAssembly.
# The clock writes to the memory of Google's module, but that module needs a clock before it can start.
# So it starts with _CLOCK_SOCKET, which only passes each call on. _CLOCK is put behind that afterwards.
_CLOCK_SOCKET = """(module (table (export "socket") 1 funcref)
    (func (export "clock_time_get") (param i32 i64 i32) (result i32)
        (call_indirect (param i32) (local.get 2) (i32.const 0)) (i32.const 0)))"""
_CLOCK = """(module (import "google" "memory" (memory 0 65536 shared))
    (import "wasi_snapshot_preview1" "socket" (table 1 funcref))
    (global $now (export "now") (mut i64) (i64.const 0))
    (func $write (param i32) (i64.store (local.get 0) (global.get $now)))
    (elem (i32.const 0) $write))"""


class Failure(Exception):
    """Google's code gave this status in place of an answer."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


@cache
def messages(name: str) -> Any:
    return import_module(f"zetasql.wasi._pb2.zetasql.{name}_pb2")


def request_bytes(name: str, **fields: Any) -> bytes:
    request: bytes = _method(name).input_type._concrete_class(**fields).SerializeToString()
    return request


def read_response(name: str, response: bytes) -> Any:
    return _method(name).output_type._concrete_class.FromString(response)


def _method(name: str) -> Any:
    service = messages("local_service.local_service").DESCRIPTOR.services_by_name["ZetaSqlLocalService"]
    return service.methods_by_name[name]


def new_engine() -> wasmtime.Engine:
    config = wasmtime.Config()
    config.shared_memory = True
    config.max_wasm_stack = 2**20
    return wasmtime.Engine(config)


@contextmanager
def processor_limit(seconds: float, stop: Callable[[], object]) -> Iterator[None]:
    """Counts this process's own work, and not the time that passes, so a busy machine gives the same answer."""
    done, most = threading.Event(), time.process_time() + seconds

    def watch() -> None:
        while not done.wait(0.25):
            if time.process_time() > most:
                stop()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()


class Service:
    """ZetaSQL's local service. Another process costs time to start, so one starts only when calls keep waiting."""

    def __init__(self, compiled: Path) -> None:
        self.answers_folder = compiled.with_suffix(".answers")
        self._workers = [_Worker(compiled) for _ in range(MOST_PROCESSES)]
        self._idle = LifoQueue[_Worker]()
        self._idle.put(self._workers[0])
        self._spares = iter(self._workers[1:])
        self._seconds_waited = 0.0
        # A syntax tree is far deeper than the 100 levels that protobuf reads by default.
        import_module("google._upb._message").SetAllowOversizeProtos(True)

    def stop(self) -> None:
        for worker in self._workers:
            worker.stop()

    def call(self, name: str, seconds: float = 60, clock_ns: int = 0, kept_catalog: Any = None, **fields: Any) -> Any:
        """`kept_catalog` is always the same one, which each process builds only once."""
        worker = self._free_worker()
        try:
            if kept_catalog:
                if worker.catalog_id is None:
                    worker.catalog_id = worker.call("RegisterCatalog", 60, 0, simple_catalog=kept_catalog).registered_id
                fields["registered_catalog_id"] = worker.catalog_id
            return worker.call(name, seconds, clock_ns, **fields)
        finally:
            self._idle.put(worker)

    def _free_worker(self) -> "_Worker":
        started = time.monotonic()
        try:
            worker = self._idle.get(timeout=max(0, _SECONDS_BEFORE_ANOTHER - self._seconds_waited))
        except Empty:
            self._seconds_waited = 0
            return next(self._spares, None) or self._idle.get()
        self._seconds_waited += time.monotonic() - started
        return worker


class _Worker:
    def __init__(self, compiled: Path) -> None:
        self._command = [sys.executable, "-P", "-Xutf8", __file__, str(compiled)]
        self._process: subprocess.Popen[bytes] | None = None
        self.catalog_id: int | None = None

    def stop(self) -> None:
        process, self._process, self.catalog_id = self._process, None, None
        if process:
            process.kill()
            process.communicate()

    def call(self, name: str, seconds: float, clock_ns: int, **fields: Any) -> Any:
        pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
        process = self._process = self._process or subprocess.Popen(
            self._command, stdin=pipe, stdout=pipe, stderr=quiet
        )
        request = request_bytes(name, **fields)
        try:
            _send(process.stdin, (name, request, seconds, clock_ns))
            answer = pickle.load(process.stdout)  # type: ignore[arg-type]
        except (EOFError, OSError, pickle.UnpicklingError):
            is_late = process.wait() == _OUT_OF_TIME
            self.stop()
            raise Failure(ABORTED, f"it needs more than {seconds:g} seconds" if is_late else "it crashed") from None
        except KeyboardInterrupt:
            self.stop()  # Or the next call would get this one's answer.
            raise
        if isinstance(answer, str):
            code, _, message = answer.removeprefix("Code: ").partition(", Message: ")
            raise Failure(int(code), message)
        return read_response(name, answer)


def _send(pipe: Any, value: object) -> None:
    pickle.dump(value, pipe)
    pipe.flush()


def _serve(compiled: str) -> None:
    engine, wasi = new_engine(), wasmtime.WasiConfig()
    store, linker = wasmtime.Store(engine), wasmtime.Linker(engine)
    wasi.preopen_dir(str(resources.files("tzdata") / "zoneinfo"), "/usr/share/zoneinfo")
    store.set_wasi(wasi)
    store.set_limits(memory_size=2**30)

    def at(pointer: int) -> int:
        return ctypes.addressof(exports["memory"].data_ptr().contents) + pointer % 2**32

    def linked(name: str, module: wasmtime.Module) -> Any:
        linker.define_instance(store, name, instance := linker.instantiate(store, module))
        return instance.exports(store)

    linker.define_wasi()
    linker.allow_shadowing = True
    linked("wasi_snapshot_preview1", wasmtime.Module(engine, _CLOCK_SOCKET))
    exports = linked("google", wasmtime.Module.deserialize_file(engine, compiled))
    now = linked("clock", wasmtime.Module(engine, _CLOCK))["now"]
    exports["_initialize"](store)
    allocate, free, size = exports["wasm_malloc"], exports["wasm_free"], exports["wasm_malloc"](store, 4)
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        name, request, seconds, clock_ns = pickle.load(sys.stdin.buffer)
        now.set_value(store, wasmtime.Val.i64(clock_ns))
        ctypes.memmove(at(given := allocate(store, len(request))), request, len(request))
        with processor_limit(seconds, partial(os._exit, _OUT_OF_TIME)):
            response = exports[f"ZetaSqlLocalService_{name}"](store, given, len(request), size)
        if response:
            _send(sys.stdout.buffer, ctypes.string_at(at(response), ctypes.c_uint32.from_address(at(size)).value))
            free(store, response)
        else:
            error = at(exports["wasm_get_last_error"](store)), exports["wasm_get_last_error_size"](store)
            _send(sys.stdout.buffer, ctypes.string_at(*error).decode(errors="replace"))
        free(store, given)


if __name__ == "__main__":
    _serve(sys.argv[1])
