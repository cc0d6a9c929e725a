"""The messages as bytes: msgpack maps, as `docs/feeds.md` sets them out."""
