"""The model file's format, apart from the classes that compute.

`entries` declares it, `convert` and `options` map it to those classes and back, and `migrations`
brings an older file up to it.
"""
