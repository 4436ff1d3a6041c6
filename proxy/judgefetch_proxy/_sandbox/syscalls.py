"""A seccomp filter for what namespaces do not cover. See seccomp(2) for the format."""

import errno
import platform
import socket
import struct
from typing import NamedTuple

from judgefetch_proxy._sandbox.bubblewrap import CannotIsolate


class _Machine(NamedTuple):
    audit_arch: int
    socket: int
    keyring: tuple[int, ...]
    """add_key, request_key and keyctl: the caller's session keyring holds Kerberos tickets."""
    unseen_memory: tuple[int, ...]
    """memfd_create and shmget: what they hold belongs to no process, so no limit would count it."""


_MACHINES = {
    "x86_64": _Machine(0xC000003E, 41, (248, 249, 250), (319, 29)),
    "aarch64": _Machine(0xC00000B7, 198, (217, 218, 219), (279, 194)),
}
_IO_URING_SETUP = 425  # A ring makes sockets without calling socket().
_X32_BIT = 0x40000000

# BPF's instructions.
_LOAD = 0x20
_IF_EQUAL = 0x15
_IF_AT_LEAST = 0x35
_RETURN = 0x06

# Offsets in `struct seccomp_data`.
_NUMBER = 0
_ARCH = 4
_FIRST_ARGUMENT = 16

# What a filter returns.
_ALLOW = 0x7FFF0000
_FAIL = 0x00050000


def seccomp_filter(*, unix_sockets: bool = True, unseen_memory: bool = True) -> bytes:
    machine = _MACHINES.get(platform.machine())
    if machine is None:
        raise CannotIsolate(f"there is no system-call filter for {platform.machine()}")
    # AF_VSOCK, for one, reaches a virtual machine's host from any network namespace.
    families = [socket.AF_INET, socket.AF_INET6, socket.AF_NETLINK]
    if unix_sockets:
        families.append(socket.AF_UNIX)
    withheld = [*machine.keyring, _IO_URING_SETUP]
    if not unseen_memory:
        withheld += machine.unseen_memory
    absent = _FAIL | errno.ENOSYS
    steps = [
        _step(_LOAD, _ARCH),
        _unless(machine.audit_arch, absent),  # 32-bit calls have other numbers.
        _step(_LOAD, _NUMBER),
        _when(_IF_AT_LEAST, _X32_BIT, absent),
        *(_when(_IF_EQUAL, call, absent) for call in withheld),
        _unless(machine.socket, _ALLOW),
        _step(_LOAD, _FIRST_ARGUMENT),
        *(_when(_IF_EQUAL, family, _ALLOW) for family in families),
        _step(_RETURN, _FAIL | errno.EACCES),
    ]
    return b"".join(steps)


def _when(test: int, value: int, action: int) -> bytes:
    return _step(test, value, skip_if_false=1) + _step(_RETURN, action)


def _unless(value: int, action: int) -> bytes:
    return _step(_IF_EQUAL, value, skip_if_true=1) + _step(_RETURN, action)


def _step(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, skip_if_true, skip_if_false, value)
