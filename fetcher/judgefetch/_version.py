"""The version, here so that start-up need not read package metadata."""

VERSION = "0.1.0"
