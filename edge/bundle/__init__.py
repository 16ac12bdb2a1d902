"""A model as a file."""

from .archive import SHIPPED, Bundle, load_bundle, save_bundle

__all__ = ["SHIPPED", "Bundle", "load_bundle", "save_bundle"]
