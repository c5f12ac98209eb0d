"""The frontier of a crawl on many machines, in Redis. `layout.lua` lists its keys."""
