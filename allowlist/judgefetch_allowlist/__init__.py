"""The pure rules that the tool and the proxy share. Nothing here opens a socket.

Internal: programs import from `judgefetch`.
"""
