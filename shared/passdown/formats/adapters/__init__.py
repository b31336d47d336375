"""One module a format. Pairing, repair and origins are the same for all, and live a level up."""
