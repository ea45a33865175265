"""The embedded policy: a small local VLM that scores choices, with no key, network or GPU."""
