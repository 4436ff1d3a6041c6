"""Hosts where anyone can publish, or read the requests that arrive.

To allow one whole is to allow an attacker's own page or log on it, so the builder lists their URLs.
"""

# A leading dot also covers every subdomain.
_KINDS = {
    "paste sites": """
        pastebin.com paste.ee dpaste.com dpaste.org hastebin.com rentry.co rentry.org justpaste.it
        controlc.com paste.rs 0x0.st termbin.com paste.debian.net paste.ubuntu.com privatebin.net
        telegra.ph hackmd.io jsfiddle.net codepen.io jsbin.com pastes.io
    """,
    "object stores and file sharing": """
        .amazonaws.com .amazonaws.com.cn .googleapis.com storage.cloud.google.com
        .googleusercontent.com .core.windows.net .r2.dev .r2.cloudflarestorage.com
        .digitaloceanspaces.com .backblazeb2.com .wasabisys.com .aliyuncs.com .myqcloud.com
        .linodeobjects.com .dropbox.com .dropboxusercontent.com drive.google.com
        drive.usercontent.google.com onedrive.live.com 1drv.ms app.box.com transfer.sh file.io
        .catbox.moe cdn.discordapp.com ipfs.io
    """,
    "code hosts": """
        github.com gist.github.com api.github.com raw.github.com codeload.github.com
        .githubusercontent.com gitlab.com bitbucket.org codeberg.org gitee.com .sr.ht
        sourceforge.net huggingface.co hf.co replit.com cdn.jsdelivr.net unpkg.com
    """,
    "forms and shared documents": """
        docs.google.com forms.gle script.google.com sites.google.com colab.research.google.com
        forms.office.com forms.microsoft.com forms.cloud.microsoft .typeform.com .jotform.com
        .surveymonkey.com airtable.com tally.so formspree.io notion.so .notion.site
    """,
    "request catchers": """
        .webhook.site .requestbin.com .pipedream.net .beeceptor.com .requestcatcher.com
        hooks.slack.com hooks.zapier.com discord.com api.telegram.org ntfy.sh .ngrok.io .ngrok.app
        .ngrok-free.app .trycloudflare.com
    """,
    "hosts that fetch or lead to any URL": """
        web.archive.org archive.org archive.ph archive.is archive.today r.jina.ai
        translate.google.com .translate.goog bit.ly tinyurl.com t.co is.gd
    """,
}
_HOSTS = frozenset(" ".join(_KINDS.values()).split())


def is_shared(host: str) -> bool:
    labels = host.split(".")
    parents = ("." + ".".join(labels[start:]) for start in range(len(labels)))
    return host.removeprefix("www.") in _HOSTS or not _HOSTS.isdisjoint(parents)
