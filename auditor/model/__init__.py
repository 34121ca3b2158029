"""The declarative model: load, validate, predict, cells, domain, boxes."""
