"""Speakers and listeners. Neither sees anything but a meaning or symbols, so any game can use them."""
