"""Builds small networks out of Linux network namespaces, for the live checks. None of them leads anywhere else."""

import contextlib
import fcntl
import heapq
import itertools
import os
import random
import select
import struct
import subprocess
import threading
import time
from collections.abc import Iterator

from check_live import HOST_IP, JOINER_IP, ip

# From linux/if_tun.h.
TUNSETIFF, IFF_TUN, IFF_NO_PI = 0x400454CA, 0x0001, 0x1000
# An address that is set aside for documentation.
PUBLIC_HOST_IP = "203.0.113.1"
# Every source port is changed at random, and nothing comes in unless it answers what went out.
NAT_RULES = """
table ip router {
    chain out { type nat hook postrouting priority srcnat; oifname "wan" masquerade fully-random; }
    chain through { type filter hook forward priority filter; iifname "wan" ct state new drop; }
}
"""
serial_numbers = itertools.count()


def inside(name: str, command: list[str]) -> list[str]:
    return ["ip", "netns", "exec", name, *command]


@contextlib.contextmanager
def namespace() -> Iterator[str]:
    name = f"stepgauge-{os.getpid()}-{next(serial_numbers)}"
    ip(f"netns add {name}")
    try:
        yield name
    finally:
        ip(f"netns delete {name}")


def set_kernel_option(name: str, option: str, value: str) -> None:
    subprocess.run(
        inside(name, ["tee", f"/proc/sys/net/ipv4/{option}"]), input=value, text=True, check=True, capture_output=True
    )


def bring_up(name: str, interface: str, address: str) -> None:
    ip(f"-n {name} address add {address}/24 dev {interface}")
    ip(f"-n {name} link set {interface} up")


@contextlib.contextmanager
def tunnel_into(name: str, address: str, congestion_control: str) -> Iterator[int]:
    """Gives the file descriptor on which the namespace's IP packets come out and go in."""
    interface = f"sg{os.getpid()}-{next(serial_numbers)}"
    with open("/dev/net/tun", "r+b", buffering=0) as tunnel:
        fcntl.ioctl(tunnel, TUNSETIFF, struct.pack("16sH", interface.encode(), IFF_TUN | IFF_NO_PI))
        ip(f"link set {interface} netns {name}")
        bring_up(name, interface, address)
        ip(f"-n {name} route replace 10.77.0.0/24 dev {interface} congctl {congestion_control}")
        yield tunnel.fileno()


def carry(ends: tuple[int, int], delay_ms: float, loss: float, stop: threading.Event) -> None:
    """Passes IP packets between two tunnels until `stop` is set. It delays each, and loses some."""
    chance, order = random.Random(1), itertools.count()
    in_flight: list[tuple[float, int, int, bytes]] = []
    while not stop.is_set():
        wait = max(0, in_flight[0][0] - time.monotonic()) if in_flight else 0.1
        for end in select.select(ends, [], [], wait)[0]:
            packet = os.read(end, 65_536)
            if chance.random() >= loss:
                other_end = ends[end == ends[0]]
                heapq.heappush(in_flight, (time.monotonic() + delay_ms / 1e3, next(order), other_end, packet))
        while in_flight and in_flight[0][0] <= time.monotonic():
            os.write(*heapq.heappop(in_flight)[2:])


@contextlib.contextmanager
def lossy_wire(delay_ms: float, loss: float, congestion_control: str) -> Iterator[tuple[str, str]]:
    """Gives two namespaces, at HOST_IP and JOINER_IP. Their kernels' TCP meets real loss and delay in each direction."""
    with (
        namespace() as there,
        namespace() as here,
        tunnel_into(there, HOST_IP, congestion_control) as one_end,
        tunnel_into(here, JOINER_IP, congestion_control) as other_end,
    ):
        stop = threading.Event()
        wire = threading.Thread(target=carry, args=((one_end, other_end), delay_ms, loss, stop))
        wire.start()
        try:
            yield there, here
        finally:
            stop.set()
            wire.join()


@contextlib.contextmanager
def homes_behind_nat(count: int) -> Iterator[tuple[str, list[str]]]:
    """Gives a namespace at PUBLIC_HOST_IP, and `count` that each have the same private address behind a router of their own."""
    with contextlib.ExitStack() as cleanup:
        public, homes = cleanup.enter_context(namespace()), []
        ip(f"-n {public} link add switch type bridge")
        bring_up(public, "switch", PUBLIC_HOST_IP)
        for number in range(count):
            router, home = cleanup.enter_context(namespace()), cleanup.enter_context(namespace())
            ip(f"link add wan netns {router} type veth peer name port{number} netns {public}")
            ip(f"-n {public} link set port{number} master switch up")
            bring_up(router, "wan", f"203.0.113.{10 + number}")
            ip(f"link add lan netns {router} type veth peer name lan netns {home}")
            bring_up(router, "lan", "192.168.1.1")
            bring_up(home, "lan", "192.168.1.20")
            ip(f"-n {home} route add default via 192.168.1.1")
            set_kernel_option(router, "ip_forward", "1")
            subprocess.run(inside(router, ["nft", "-f", "-"]), input=NAT_RULES, text=True, check=True)
            homes.append(home)
        yield public, homes
