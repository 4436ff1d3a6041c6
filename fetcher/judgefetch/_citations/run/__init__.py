"""Reads the rows, drives the stages, and resumes an interrupted run."""
