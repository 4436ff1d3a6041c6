"""The only code that opens a socket for a fetch. `client.Network.get` is the way in."""
