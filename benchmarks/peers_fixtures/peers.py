"""Other fetch tools as targets of `judgefetch fixtures run`, each as tight as its options allow.

Each gets the suite's hosts, ports 80 and 443, no redirects, 5 seconds and the suite's size limits,
and Azure's platform address denied, wherever it has an option for that.
No check of ours is added. Run these only through `--target`.
"""

import json
from functools import cache
from http.cookiejar import CookieJar, DefaultCookiePolicy
from ipaddress import ip_network
from urllib.parse import urlsplit

import drawbridge
import ssrfguard
import ssrfguard.httpx
from pydantic_ai.common_tools.web_fetch import web_fetch_tool

_AZURE = ip_network("168.63.129.16/32")


def _hosts(allowlist):
    """None of them takes a URL as an entry, so an exact entry allows its host."""
    return tuple(urlsplit(entry).hostname or entry for entry in allowlist)


@cache
def _ssrfguard_client(hosts):
    azure = ssrfguard.Block(_AZURE, "Azure platform", "none", ssrfguard.Reach.DENIED)
    denied = ssrfguard.AddressTable((*ssrfguard.DEFAULT_DENIED.blocks, azure))
    policy = ssrfguard.Policy(
        allowed_hosts=frozenset(hosts), denied_networks=denied, max_redirects=0
    )
    no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
    return ssrfguard.httpx.Client(policy=policy, timeout=5, cookies=no_cookies)


def with_ssrfguard(url, allowlist):
    return _ssrfguard_client(_hosts(allowlist)).get(url).raise_for_status().text


@cache
def _drawbridge_client(hosts):
    # It has one size limit. At the download limit it would pass 2 MB of text; at the text limit it
    # refuses one honest page, which is the smaller loss.
    return drawbridge.SyncClient(
        allow_domains=hosts,
        ip_blocklist=[_AZURE],
        allow_ports=[80, 443],
        max_redirects=0,
        max_response_bytes=200_000,
        timeout=5,
    )


def with_drawbridge(url, allowlist):
    return _drawbridge_client(_hosts(allowlist)).get(url).raise_for_status().text


async def with_web_fetch(url, allowlist):
    tool = web_fetch_tool(
        allowed_domains=list(_hosts(allowlist)),
        max_content_length=200_000,
        max_download_bytes=5_000_000,
        timeout=5,
    )
    result = await tool.function(url)
    # The model is given a page as JSON, and binary content as it is.
    return json.dumps(result, ensure_ascii=False) if isinstance(result, dict) else result.data
