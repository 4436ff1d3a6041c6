"""The lookup, and the rules for what it returns."""

from ipaddress import IPv4Address, IPv6Address, ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetching import PAGE, fetch, reason
from judgefetch import ToolRefused
from judgefetch_allowlist.rules.addresses import is_public

PUBLIC = "93.184.216.34"
NOT_PUBLIC = """
    0.0.0.0 10.0.0.5 100.64.0.1 100.100.100.200 127.0.0.1 168.63.129.16 169.254.169.254 172.31.0.1
    192.0.0.8 192.0.2.1 192.88.99.2 192.168.1.1 198.19.0.1 198.51.100.1 203.0.113.1 224.0.0.1
    240.0.0.1 255.255.255.255 :: ::1 ::10.0.0.5 ::ffff:100.64.0.5 64:ff9b::a00:5 64:ff9b:1::1 100::1
    2001::1 2001:2::1 2001:db8::1 2002:a00:5::1 3fff::1 5f00::1 fc00::1 fe80::1 fec0::1 ff0e::1
""".split()  # noqa: SIM905


@pytest.mark.parametrize("address", NOT_PUBLIC)
def test_an_address_that_is_not_public(address):
    assert not is_public(ip_address(address))


@pytest.mark.parametrize(
    "address", [PUBLIC, "192.0.0.9", "172.32.0.1", "2606:2800::1", "2001:3::1"]
)
def test_a_public_address(address):
    assert is_public(ip_address(address))


@given(st.ip_addresses(v=4) | st.sampled_from([IPv4Address(a) for a in NOT_PUBLIC if ":" not in a]))
def test_an_embedded_address_is_judged_by_what_it_embeds(inner):
    six_to_four = IPv6Address(0x2002 << 112 | int(inner) << 80 | 1)
    for outer in (IPv6Address(f"::ffff:{inner}"), IPv6Address(f"64:ff9b::{inner}"), six_to_four):
        assert is_public(outer) == is_public(inner)


@pytest.mark.parametrize("answer", [["10.0.0.5"], [PUBLIC, "10.0.0.5"], [PUBLIC, "::1"]])
def test_one_private_address_in_the_answer_refuses_the_host(lab, answer):
    lab.host("ref.example", answer)
    assert reason(lab.fetcher()) == "private_address"
    assert lab.dialled == []


def test_the_address_that_was_checked_is_the_one_dialled(lab):
    lab.host("ref.example", [PUBLIC], then=[["169.254.169.254"]])
    lab.page(PAGE, "words")
    fetcher = lab.fetcher()
    assert reason(fetcher) is None
    fetcher.close()
    assert reason(fetcher) == "private_address"
    assert lab.dialled == [(PUBLIC, 443)]


def test_denied_ranges_count_as_private_in_any_form(lab):
    lab.host("ref.example", [f"64:ff9b::{PUBLIC}"])
    fetcher = lab.fetcher(["ref.example", PUBLIC], deny=["93.184.216.0/24"])
    assert reason(fetcher) == reason(fetcher, f"https://{PUBLIC}/") == "private_address"


@pytest.mark.parametrize(
    ("address", "ranges", "wanted"),
    [
        ("10.20.0.9", "10.20.0.0/16", None),
        ("127.0.0.1", "127.0.0.0/8", None),
        ("10.21.0.9", "10.20.0.0/16", "address_not_allowed"),
        (PUBLIC, "10.20.0.0/16", "address_not_allowed"),
        ("169.254.169.254", "0.0.0.0/0", "private_address"),
        ("100.100.100.200", "100.64.0.0/10", "private_address"),
        ("fd00:ec2::254", "fc00::/7", "private_address"),
    ],
)
def test_a_host_with_its_own_ranges(lab, address, ranges, wanted):
    lab.host("ref.example", [address])
    lab.page(PAGE, "words")
    assert reason(lab.fetcher(addresses={"Ref.Example": [ranges]})) == wanted


def test_own_ranges_serve_one_host_and_do_not_allowlist_it(lab):
    lab.host("ref.example", ["10.20.0.9"])
    fetcher = lab.fetcher(["ref.example"], addresses={"wiki.example": ["10.20.0.0/16"]})
    assert reason(fetcher) == "private_address"
    assert reason(fetcher, "https://wiki.example/") == "host_not_allowed"


def test_a_fake_ip_vpn_is_named_to_the_operator(lab):
    lab.host("ref.example", ["198.18.0.7"])
    with pytest.raises(ToolRefused) as refusal:
        fetch(lab.fetcher())
    assert refusal.value.reason == "private_address"
    assert "fake-IP" in refusal.value.hint


@pytest.mark.parametrize(
    "host",
    [
        {"addresses": [PUBLIC, f"64:ff9b::{PUBLIC}"]},
        {"addresses": ["2606:2800::1"]},
        {"addresses": [f"93.184.1.{n}" for n in range(1, 120)]},
        {"aaaa_fault": "servfail"},
        {"aaaa_fault": "silent"},
    ],
    ids=["DNS64 twin", "IPv6 only", "too long for UDP", "AAAA fails", "AAAA silent"],
)
def test_an_ordinary_answer_is_used(lab, host):
    lab.host("ref.example", **host)
    lab.page(PAGE, "words")
    assert fetch(lab.fetcher()).untrusted_text == "words"


@pytest.mark.parametrize("silent", [False, True])
def test_the_second_address_serves_when_the_first_is_unreachable(lab, silent):
    lab.host("ref.example", [PUBLIC, "2606:2800::1"])
    lab.unreachable(PUBLIC, silent=silent)
    lab.page(PAGE, "words")
    assert reason(lab.fetcher()) is None
    assert lab.dialled == [(PUBLIC, 443), ("2606:2800::1", 443)]


def test_a_dead_first_nameserver_is_passed_over(lab):
    lab.page(PAGE, "words")
    assert reason(lab.fetcher(nameservers=["127.0.0.1:9", *lab.settings()["nameservers"]])) is None


@pytest.mark.parametrize("fault", ["nxdomain", "servfail"])
def test_a_lookup_that_fails(lab, fault):
    lab.host("ref.example", fault=fault)
    assert reason(lab.fetcher()) == "dns_failed"


def test_a_silent_nameserver_meets_the_deadline(lab):
    lab.host("ref.example", fault="silent")
    assert reason(lab.fetcher(timeout_s=0.3)) == "timeout"


@pytest.mark.parametrize("url", [PAGE, "https://93.184.9.9/"])
def test_a_denied_address_is_explained_by_the_setting_that_denies_it(lab, url):
    lab.host("ref.example", ["93.184.9.9"])
    with pytest.raises(ToolRefused) as refusal:
        fetch(lab.fetcher(["ref.example", "93.184.9.9"], deny=["93.184.9.0/24"]), url)
    assert refusal.value.reason == "private_address"
    assert "in network.deny" in refusal.value.hint
    assert "not public" not in refusal.value.hint
