"""Speculation: starting a branch's model calls while a router or gate is still deciding.

A guess is not a step. It only sends the requests that a step would send first, and the step, if it
comes to run and makes the very same request, takes the call over. So a guess can change what a run
costs and how long it takes, but not its result.
"""
